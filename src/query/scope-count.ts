import { NO_HOLDINGS } from '../catalog/manifest.js';
import type { Run } from '../catalog/run.js';
import { RunList } from '../catalog/run-list.js';
import type { Dataset } from '../model/dataset.js';
import type { Scope } from '../model/filter-rows.js';
import { Pacer } from './reading.js';
import { scan } from './scan.js';
import type { QueryServices } from './session.js';

/** Counts a scope's events in the current version, or in one run of it. It has no deadline. */
export async function countScope(
  { catalog, cache }: QueryServices,
  dataset: Dataset,
  { filter, range }: Scope,
  run?: Run,
): Promise<number> {
  if (!run) await catalog.freshen();
  return catalog.reading(async (current) => {
    const datasets = run ? new Map([[dataset.name, { ...NO_HOLDINGS, runs: new RunList([run]) }]]) : current.datasets;
    let events = 0;
    await scan(
      { manifest: { ...current, datasets }, cache, pacer: new Pacer() },
      { dataset, filter, edges: [range.from, range.to], by: [] },
      ({ block }, _bucket, start, end) => {
        events += block.countIn(start, end);
      },
    );
    return events;
  });
}
