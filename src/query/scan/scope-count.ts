// Counts the events that match a filter and a time range, outside any GraphQL request.
import { EMPTY_DATASET_VERSION } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import { RunList } from '../../catalog/version/run-list.js';
import type { Scope } from '../../columnar/row-filter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { QueryServices } from '../session.js';
import { scan } from './scan.js';
import { TimeSlicer } from './scan-context.js';

/** Counts a scope's events in the current version, or in one run of it. It has no deadline. */
export async function countScope(
  { catalog, cache }: QueryServices,
  dataset: Dataset,
  { filter, range }: Scope,
  run?: Run,
): Promise<number> {
  if (!run) await catalog.refreshIfStale();
  return catalog.reading(async (current) => {
    const datasets = run
      ? new Map([[dataset.name, { ...EMPTY_DATASET_VERSION, runs: new RunList([run]) }]])
      : current.datasets;
    let events = 0;
    await scan(
      { manifest: { ...current, datasets }, cache, timeSlicer: new TimeSlicer() },
      { dataset, filter, edges: [range.from, range.to], by: [] },
      ({ block }, _bucket, start, end) => {
        events += block.countIn(start, end);
      },
    );
    return events;
  });
}
