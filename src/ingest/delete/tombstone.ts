// Removes a small share of a run's events without rewriting it: a new revision of its record gets a tombstone.
import { type Removal, storableRange } from '../../catalog/dedup/removals.js';
import { nextRevisionId } from '../../catalog/keys.js';
import { type Run, type Tombstone, withSegments } from '../../catalog/version/run.js';
import { allOf, anyOf, type Filter, restrictTo, within } from '../../model/filter/filter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { LONG_MAX } from '../../model/values/values.js';
import type { ScopeReader } from '../scope-reader.js';
import { describeRemovedKeys, dimensionsOf } from './removed-rows.js';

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
  scope: Tombstone,
): Promise<{ revision: Run; removals: Removal[] } | undefined> {
  const dimensions = dimensionsOf(scope.filter);
  const matches = await reader.match(dataset, scope, run, dimensions);
  if (matches.some(({ segment, events }) => events === run.segments[segment].events)) return undefined;
  const tombstone = {
    filter: storableFilter(restrictTo(scope.filter, namesOf(run.layout.dimensions))),
    range: storableRange(scope.range),
    isVoid: scope.isVoid,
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
  const revision = withSegments({ ...run, id: nextRevisionId(run.id), tombstones }, segments);
  return { revision, removals: matches.map((match) => describeRemovedKeys(match, dimensions)) };
}
