// Leaves a run's removed events out of a query, by narrowing its filter for just the times that the tombstones cover.
import type { Scope } from '../../columnar/row-filter.js';
import { allOf, type Filter, negate } from '../../model/filter/filter.js';
import { addClipped, TimeWindows } from './time-windows.js';

export interface FilteredWindows {
  readonly filter: Filter;
  readonly windows: TimeWindows;
}

/** The parts do not overlap in time. One that no tombstone affects has `filter` itself. */
export function applyTombstones(filter: Filter, windows: TimeWindows, all: readonly Scope[]): FilteredWindows[] {
  const { from, to } = windows.range;
  const tombstones = all.filter(
    (tombstone) =>
      tombstone.range.from < to && from < tombstone.range.to && allOf([filter, tombstone.filter]) !== false,
  );
  if (tombstones.length === 0) return [{ filter, windows }];
  const bounds = tombstones.flatMap(({ range }) => [range.from, range.to]);
  const cuts = [...new Set([-Infinity, ...bounds, Infinity])].sort((a, b) => a - b);
  const parts = new Map<string, FilteredWindows>();
  for (let cut = 1; cut < cuts.length; cut++) {
    const range = { from: cuts[cut - 1], to: cuts[cut] };
    const covers = tombstones.map((tombstone) => tombstone.range.from <= range.from && range.to <= tombstone.range.to);
    const survivors = tombstones.filter((_, index) => covers[index]).map((tombstone) => negate(tombstone.filter));
    const part = parts.get(covers.join()) ?? { filter: allOf([filter, ...survivors]), windows: new TimeWindows() };
    parts.set(covers.join(), part);
    addClipped(part.windows, windows, range);
  }
  return [...parts.values()].filter((part) => part.filter !== false && part.windows.length > 0);
}
