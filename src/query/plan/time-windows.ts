// The parts of a series' buckets that one index is to answer. Pure functions.
import type { TickRange } from '../../model/time/time.js';
import { partitionPoint } from '../../util/lists.js';

/** Window `w` is the times in [starts[w], ends[w]), and belongs to `buckets[w]`. They rise, and may have gaps. */
export class TimeWindows {
  readonly starts: number[] = [];
  readonly ends: number[] = [];
  readonly buckets: number[] = [];

  get length(): number {
    return this.starts.length;
  }

  /** Whether every row lies in the one window, so that times need not be looked at. */
  get isWhole(): boolean {
    return this.starts[0] === -Infinity && this.ends[0] === Infinity;
  }

  /** From the first start to the last end. There must be a window. */
  get range(): TickRange {
    return { from: this.starts[0], to: this.ends[this.length - 1] };
  }

  /** An empty window is left out. */
  add(start: number, end: number, bucket: number): void {
    if (start >= end) return;
    this.starts.push(start);
    this.ends.push(end);
    this.buckets.push(bucket);
  }

  /** The first window from `low` on that ends after `time`, or `length`. */
  firstEndingAfter(time: number, low = 0): number {
    let high = this.ends.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.ends[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export interface Extent {
  readonly firstTick: number;
  readonly lastTick: number;
}

/** The buckets that meet some rows. A window that reaches past their first or last tick is left open on that side. */
export function windowsOver(edges: readonly number[], { firstTick, lastTick }: Extent): TimeWindows {
  const windows = new TimeWindows();
  const buckets = edges.length - 1;
  let bucket = partitionPoint(0, buckets, (index) => edges[index + 1] <= firstTick);
  for (; bucket < buckets && edges[bucket] <= lastTick; bucket++) {
    const start = edges[bucket] <= firstTick ? -Infinity : edges[bucket];
    windows.add(start, edges[bucket + 1] > lastTick ? Infinity : edges[bucket + 1], bucket);
  }
  return windows;
}

/** Adds the parts of `windows` that lie in `range` to `target`. */
export function addClipped(target: TimeWindows, windows: TimeWindows, { from, to }: TickRange): void {
  const { starts, ends, buckets } = windows;
  for (let window = windows.firstEndingAfter(from); window < starts.length && starts[window] < to; window++)
    target.add(Math.max(starts[window], from), Math.min(ends[window], to), buckets[window]);
}

/** Parts the windows into whole steps, in units of a step, and the ragged ends that are left, in ticks. */
export function splitAtSteps(windows: TimeWindows, stepTicks: number): { steps: TimeWindows; rest: TimeWindows } {
  const { starts, ends, buckets } = windows;
  const steps = new TimeWindows();
  const rest = new TimeWindows();
  for (let window = 0; window < starts.length; window++) {
    const first = Math.ceil(starts[window] / stepTicks);
    const end = Math.floor(ends[window] / stepTicks);
    steps.add(first, end, buckets[window]);
    rest.add(starts[window], first < end ? first * stepTicks : ends[window], buckets[window]);
    if (first < end) rest.add(end * stepTicks, ends[window], buckets[window]);
  }
  return { steps, rest };
}

/** The share of the extent's time that the windows cover. */
export function shareOf({ starts, ends }: TimeWindows, stepTicks: number, { firstTick, lastTick }: Extent): number {
  let ticks = 0;
  for (let window = 0; window < starts.length; window++)
    ticks += Math.max(
      0,
      Math.min(ends[window] * stepTicks, lastTick + 1) - Math.max(starts[window] * stepTicks, firstTick),
    );
  return ticks / (lastTick + 1 - firstTick);
}
