// Chooses a run's indexes: two orders that hold every dimension, those that were declared or that gauges need, and the rollups that are
// small enough to be worth their bytes.
import type { IndexColumns } from '../columnar/encoding/table.js';
import { dimensionOf, type Rows } from '../columnar/rows.js';
import { type Dataset, gaugesOf } from '../model/schema/dataset.js';
import { namesOf } from '../model/schema/layout.js';
import { UNIT_MS } from '../model/time/time.js';

/** Every time zone's hours and days begin on a multiple of it. */
const QUARTER_HOUR_MS = 15 * UNIT_MS.MINUTE;
const DIMENSION_ROLLUPS_MAX = 4;

export interface IndexShape extends IndexColumns {
  readonly stepTicks: number;
  readonly isPerSegment: boolean;
}

/** How many different numbers the sampled rows have, counting those that the sample missed (the Chao1 estimate). */
export function estimateDistinct(sample: Float64Array): number {
  const counts = new Map<number, number>();
  for (let row = 0; row < sample.length; row++) counts.set(sample[row], (counts.get(sample[row]) ?? 0) + 1);
  let [once, twice] = [0, 0];
  for (const count of counts.values()) {
    if (count === 1) once++;
    if (count === 2) twice++;
  }
  return counts.size + (once * (once - 1)) / (2 * (twice + 1));
}

/** Packs the dimensions with the fewest values into groups that each have at most `combinationsMax` combinations. */
function groupFewValued(dataset: Dataset, sample: Rows, combinationsMax: number): [string[], number][] {
  const groups: [names: string[], combinations: number][] = [];
  const dimensions = namesOf(dataset.dimensions)
    .map((name) => ({ name, values: estimateDistinct(dimensionOf(sample, name).ordinals) }))
    .sort((a, b) => a.values - b.values);
  for (const { name, values } of dimensions.filter((dimension) => dimension.values <= combinationsMax)) {
    const last = groups.at(-1);
    if (last && last[1] * values <= combinationsMax) groups[groups.length - 1] = [[...last[0], name], last[1] * values];
    else groups.push([[name], values]);
  }
  return groups.slice(0, DIMENSION_ROLLUPS_MAX);
}

interface Step {
  readonly stepTicks: number;
  /** About how many of them hold events. */
  readonly steps: number;
}

/** A tick, a quarter hour, an hour and a day. */
function measureSteps(dataset: Dataset, sample: Rows): Step[] {
  const tickMs = UNIT_MS[dataset.granularity];
  return [tickMs, QUARTER_HOUR_MS, UNIT_MS.HOUR, UNIT_MS.DAY].map((stepMs) => {
    const stepTicks = Math.max(1, stepMs / tickMs);
    return { stepTicks, steps: estimateDistinct(sample.ticks.map((time) => Math.floor(time / stepTicks))) };
  });
}

function rollup(on: string[], { stepTicks }: Step): IndexShape {
  return { on, carries: [], stepTicks, isPerSegment: false };
}

/** Finer ones come first, so that a coarser one can be made from them. None has more than about `rowsMax` rows. */
function planDimensionRollups(dataset: Dataset, sample: Rows, [, , hour, day]: Step[], rowsMax: number): IndexShape[] {
  return groupFewValued(dataset, sample, rowsMax / day.steps).flatMap(([on, combinations]) => {
    if (combinations * hour.steps > rowsMax) return [rollup(on, day)];
    return hour.steps > 2 * day.steps ? [rollup(on, hour), rollup(on, day)] : [rollup(on, hour)];
  });
}

function planTimeRollup(steps: Step[], rowsMax: number): IndexShape[] {
  const finest = steps.find((step) => step.steps <= rowsMax);
  return finest ? [rollup([], finest)] : [];
}

/** In an order by its series, a gauge's last reading is found without reading the others. */
function planGaugeOrders(dataset: Dataset, on: readonly string[]): string[][] {
  const leads = (name: string): number => (on.includes(name) ? on.indexOf(name) : on.length);
  const hasOrder = (per: readonly string[]): boolean =>
    [[], on, ...dataset.indexes].some((order) => order.toSorted().join() === per.toSorted().join());
  return gaugesOf(dataset).flatMap(({ per }) => (hasOrder(per) ? [] : [per.toSorted((a, b) => leads(a) - leads(b))]));
}

/** The primary order comes first. `on` is the partition dimensions, and no rollup may pass `rollupRowsMax`. */
export function planIndexes(
  dataset: Dataset,
  on: readonly string[],
  sample: Rows,
  rollupRowsMax: number,
): IndexShape[] {
  const all = namesOf(dataset.dimensions);
  const startsWithOn = (order: readonly string[]): boolean => on.every((name, level) => order[level] === name);
  const exact = (order: readonly string[], carries: readonly string[] = []): IndexShape => ({
    on: order,
    carries,
    stepTicks: 1,
    isPerSegment: carries.length > 0 || startsWithOn(order),
  });
  const orders = [...dataset.indexes, ...planGaugeOrders(dataset, on)];
  const declaredFull = orders.find((order) => order.length === all.length && startsWithOn(order));
  const primary = declaredFull
    ? exact(declaredFull)
    : exact(
        on,
        all.filter((name) => !on.includes(name)),
      );
  const declared = orders.map((order) => exact(order));
  const nameOf = (shape: IndexShape): string => JSON.stringify([shape.on, shape.carries, shape.stepTicks]);
  const withoutRepeats = (shapes: IndexShape[]): IndexShape[] =>
    shapes.filter((shape, index) => shapes.findIndex((other) => nameOf(other) === nameOf(shape)) === index);

  const steps = measureSteps(dataset, sample);
  const timeRollup = planTimeRollup(steps, rollupRowsMax);
  // Where an index has exactly the dimensions of any query, nothing would ever be scanned in time order.
  const searchable = [primary, exact([]), ...declared];
  const subsets = new Set(
    searchable.filter(({ carries }) => carries.length === 0).map((shape) => shape.on.toSorted().join()),
  );
  if (!dataset.keepsEvents && subsets.size === 2 ** all.length) return withoutRepeats([...searchable, ...timeRollup]);
  const timeOrder = { ...exact([], [...primary.on, ...primary.carries]), isPerSegment: true };
  const rollups = [...planDimensionRollups(dataset, sample, steps, rollupRowsMax), ...timeRollup];
  const others = withoutRepeats([primary, ...declared, ...rollups]).slice(1);
  return [primary, timeOrder, ...others];
}
