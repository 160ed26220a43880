import type { Dataset } from './dataset.js';
import { badInput, naming } from './errors.js';
import { formatTime, parseTimestamp, type TickRange, UNIT_MS } from './time.js';

export interface TimeBounds {
  readonly timestampFrom?: unknown;
  readonly timestampTo?: unknown;
}

/** The error for an instant that cuts through one stored step, whose events cannot be told apart. */
export function insideStep(dataset: Dataset, subject: string, ms: number, remedy: string): Error {
  const unit = dataset.granularity.toLowerCase();
  return badInput(
    `${subject} ${formatTime(ms)} falls inside one ${unit}, and ${dataset.name} is stored by the whole ${unit}, in UTC. ${remedy}`,
  );
}

function readBoundMs(dataset: Dataset, bounds: TimeBounds, name: keyof TimeBounds, absent: number): number {
  return naming(name, () =>
    bounds[name] === undefined || bounds[name] === null ? absent : parseTimestamp(bounds[name], dataset.timeUnit),
  );
}

function readRange(dataset: Dataset, bounds: TimeBounds, floors: boolean): TickRange {
  const tickMs = UNIT_MS[dataset.granularity];
  const fromMs = readBoundMs(dataset, bounds, 'timestampFrom', -Infinity);
  const toMs = readBoundMs(dataset, bounds, 'timestampTo', Infinity);
  if (fromMs > toMs) {
    throw badInput(`timestampFrom ${formatTime(fromMs)} is after timestampTo ${formatTime(toMs)}. Swap them.`);
  }
  const toTick = (name: string, ms: number): number => {
    if (floors || !Number.isFinite(ms) || ms % tickMs === 0) return Math.floor(ms / tickMs);
    throw insideStep(dataset, name, ms, `Move it to a whole ${dataset.granularity.toLowerCase()}.`);
  };
  return { from: toTick('timestampFrom', fromMs), to: toTick('timestampTo', toMs) };
}

/** A query's bounds. With storage by the second or finer they are floored, so that adjacent ranges tile. */
export function readQueryRange(dataset: Dataset, bounds: TimeBounds): TickRange {
  return readRange(dataset, bounds, UNIT_MS[dataset.granularity] <= UNIT_MS.SECOND);
}

/** The bounds of a change, which are never floored: that would remove events outside them. */
export function readExactRange(dataset: Dataset, bounds: TimeBounds): TickRange {
  return readRange(dataset, bounds, false);
}
