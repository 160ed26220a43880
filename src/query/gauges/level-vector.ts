// Levels of a gauge, each with the ticks that it held for. Like rows, they are aggregated a whole vector at a time.
import type { Exact } from '../../util/exact.js';

export const LEVELS_MAX = 4096;

/** Entry `i` is a level that a series had during the ticks in [froms[i], tos[i]). */
export class LevelVector {
  length = 0;
  /** At first each entry's series, and then its group. */
  readonly groups = new Int32Array(LEVELS_MAX);
  /** Rounded, where a level is an integer that no float holds. */
  readonly levels = new Float64Array(LEVELS_MAX);
  readonly froms = new Float64Array(LEVELS_MAX);
  readonly tos = new Float64Array(LEVELS_MAX);
  /** The buckets that `froms` and `tos` lie in. The end of the range lies in one past the last. */
  readonly firsts = new Int32Array(LEVELS_MAX);
  readonly lasts = new Int32Array(LEVELS_MAX);
  readonly #wide = new Map<number, bigint>();

  reset(): void {
    this.length = 0;
    this.#wide.clear();
  }

  add(series: number, level: Exact, from: number, to: number): void {
    const entry = this.length++;
    this.groups[entry] = series;
    if (typeof level === 'bigint') this.#wide.set(entry, level);
    this.levels[entry] = Number(level);
    this.froms[entry] = from;
    this.tos[entry] = to;
  }

  levelAt(entry: number): Exact {
    return this.#wide.get(entry) ?? this.levels[entry];
  }
}
