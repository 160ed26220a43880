// Removes a small share of a run's events without rewriting it: a new revision of its record gets a tombstone.
import { type Removal, storableRange } from '../../catalog/dedup/removals.js';
import { revisionId } from '../../catalog/keys.js';
import type { Run, Segment } from '../../catalog/version/run.js';
import type { Scope } from '../../columnar/row-filter.js';
import { allOf, anyOf, type Filter, restrictTo, within } from '../../model/filter/filter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { LONG_MAX, type Tuple } from '../../model/values/values.js';
import { sumEvents, sumRows } from '../../util/lists.js';
import { describeRemovedKeys, dimensionsOf } from './removed-rows.js';

type Extent = Pick<Segment, 'firstTick' | 'lastTick'>;

/** The reads that removing events needs. The read path provides them. A run's version must be retained. */
export interface ScopeReader {
  /** In one run, or in the whole dataset. */
  count(dataset: Dataset, scope: Scope, run?: Run): Promise<number>;
  /** The scope's events in each segment that has any, with their combinations of values of `by`. */
  match(
    dataset: Dataset,
    scope: Scope,
    run: Run,
    by: readonly string[],
  ): Promise<(Extent & { segment: number; events: number; rows: number; keys: readonly Tuple[] })[]>;
  extentOf(dataset: Dataset, run: Run, segment: number): Promise<Extent>;
}

/** The edge that follows the greatest Long fits in no key. A set of values is the same without it. */
function storableFilter(filter: Filter): Filter {
  if (typeof filter === 'boolean') return filter;
  if (filter.kind !== 'in') return (filter.kind === 'and' ? allOf : anyOf)(filter.parts.map(storableFilter));
  const values = filter.values.filter((edge) => edge !== LONG_MAX + 1n);
  return within(filter.dimension, values);
}

/** Undefined if a segment would be left without events, which only a rewrite can drop. */
export async function addTombstone(
  reader: ScopeReader,
  dataset: Dataset,
  run: Run,
  scope: Scope,
): Promise<{ revision: Run; removals: Removal[] } | undefined> {
  const dimensions = dimensionsOf(scope.filter);
  const matches = await reader.match(dataset, scope, run, dimensions);
  if (matches.some(({ segment, events }) => events === run.segments[segment].events)) return undefined;
  const tombstone = {
    filter: storableFilter(restrictTo(scope.filter, namesOf(run.layout.dimensions))),
    range: storableRange(scope.range),
  };
  const tombstones = [...run.tombstones, tombstone];
  const segments = [...run.segments];
  for (const match of matches) {
    const before = segments[match.segment];
    const losesAnEnd = match.firstTick === before.firstTick || match.lastTick === before.lastTick;
    const extent = losesAnEnd ? await reader.extentOf(dataset, { ...run, tombstones }, match.segment) : undefined;
    segments[match.segment] = {
      ...before,
      ...extent,
      events: before.events - match.events,
      rows: before.rows - match.rows,
    };
  }
  const revision = {
    ...run,
    id: revisionId(run.id, tombstones.length),
    firstTick: segments.reduce((min, { firstTick }) => Math.min(min, firstTick), Infinity),
    lastTick: segments.reduce((max, { lastTick }) => Math.max(max, lastTick), -Infinity),
    rows: sumRows(segments),
    events: sumEvents(segments),
    segments,
    tombstones,
  };
  return { revision, removals: matches.map((match) => describeRemovedKeys(match, dimensions)) };
}
