// Time zone offsets and clock changes, read from `Intl`.
import { LRUCache } from 'lru-cache';
import { badInput, quote } from '../../util/errors.js';

const DAY_MS = 86_400_000;
const CACHED_ZONES_MAX = 64;
const CACHED_DAYS_MAX = 20_000;
const OFFSET = /GMT(?:([+\-−])(\d\d):(\d\d)(?::(\d\d))?)?$/;

/** A zone's offsets during one UTC day. No zone has changed its clocks twice in a day. */
interface Day {
  readonly offsetBeforeMs: number;
  /** Infinite on a day without a change. */
  readonly changeMs: number;
  readonly offsetAfterMs: number;
}

/**
 * An IANA time zone. A "wall" time is what the zone's clocks show, written as if it were UTC. A call to `Intl` costs
 * microseconds, so offsets are cached by day.
 */
export class Zone {
  static readonly #known = new LRUCache<string, Zone>({ max: CACHED_ZONES_MAX });
  readonly name: string;
  readonly #format: Intl.DateTimeFormat;
  readonly isUtc: boolean;
  readonly #days = new Map<number, Day>();

  static named(name: string): Zone {
    let zone = Zone.#known.get(name);
    if (!zone) {
      zone = new Zone(name);
      Zone.#known.set(name, zone);
    }
    return zone;
  }

  private constructor(name: string) {
    this.name = name;
    try {
      this.#format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset', hour: 'numeric' });
    } catch {
      throw badInput(`${quote(name)} is not a time zone. Give an IANA name such as "Europe/Berlin" or "UTC".`);
    }
    this.isUtc = this.#format.resolvedOptions().timeZone === 'UTC';
  }

  offsetAt(ms: number): number {
    if (this.isUtc) return 0;
    const day = this.#day(Math.floor(ms / DAY_MS));
    return ms < day.changeMs ? day.offsetBeforeMs : day.offsetAfterMs;
  }

  /** The first clock change in (afterMs, untilMs], or Infinity. It costs a look-up for each day between. */
  nextChange(afterMs: number, untilMs: number): number {
    if (this.isUtc) return Infinity;
    for (let day = Math.floor(afterMs / DAY_MS); day * DAY_MS < untilMs; day++) {
      const { changeMs } = this.#day(day);
      if (changeMs > afterMs && changeMs <= untilMs) return changeMs;
    }
    return Infinity;
  }

  /** The instant of a wall time: its first occurrence if repeated, or by the earlier offset if skipped. */
  instantOf(wallMs: number): number {
    const offsetBefore = this.offsetAt(wallMs - DAY_MS);
    if (this.offsetAt(wallMs - offsetBefore) === offsetBefore) return wallMs - offsetBefore;
    const offsetAfter = this.offsetAt(wallMs + DAY_MS);
    return wallMs - (this.offsetAt(wallMs - offsetAfter) === offsetAfter ? offsetAfter : offsetBefore);
  }

  /** The first instant at which the clocks show `wallMs` or later. */
  firstReaching(wallMs: number): number {
    const ms = this.instantOf(wallMs);
    const skippedMs = ms + this.offsetAt(ms) - wallMs;
    return skippedMs > 0 ? this.nextChange(ms - skippedMs, ms) : ms;
  }

  #day(index: number): Day {
    let day = this.#days.get(index);
    if (!day) {
      if (this.#days.size >= CACHED_DAYS_MAX) this.#days.clear();
      day = this.#measureDay(index);
      this.#days.set(index, day);
    }
    return day;
  }

  #measureDay(index: number): Day {
    let earlyMs = index * DAY_MS;
    let lateMs = earlyMs + DAY_MS;
    const offsetBeforeMs = this.#days.get(index - 1)?.offsetAfterMs ?? this.#askOffset(earlyMs);
    const offsetAfterMs = this.#askOffset(lateMs);
    if (offsetBeforeMs === offsetAfterMs) return { offsetBeforeMs, changeMs: Infinity, offsetAfterMs };
    while (lateMs - earlyMs > 1) {
      const middleMs = Math.floor((earlyMs + lateMs) / 2);
      if (this.#askOffset(middleMs) === offsetBeforeMs) earlyMs = middleMs;
      else lateMs = middleMs;
    }
    return { offsetBeforeMs, changeMs: lateMs, offsetAfterMs };
  }

  #askOffset(ms: number): number {
    const [, sign = '+', hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(this.#format.format(ms)) as RegExpExecArray;
    const sizeMs = ((+hours * 60 + +minutes) * 60 + +seconds) * 1000;
    return sign === '+' ? sizeMs : -sizeMs;
  }
}
