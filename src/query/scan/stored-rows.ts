// Reads the rolled-up rows themselves, for exports and examples.
import { readSegment } from '../../catalog/blocks/run-reader.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import { decodeStoredRows } from '../../columnar/encoding/stored-rows.js';
import { anyScopeTest, type Scope, scopeTest } from '../../columnar/row-filter.js';
import { filterRows } from '../../columnar/row-operations.js';
import type { Rows } from '../../columnar/rows.js';
import { indexRows } from '../../columnar/sort/row-sorter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { Planner } from '../plan/planner.js';
import type { Session } from '../session.js';

const BLOCKS_AT_ONCE = 16;

function inScope(rows: Rows, scope: Scope, tombstones: readonly Scope[] = []): Rows {
  const [isInside, isRemoved] = [scopeTest(rows, scope), anyScopeTest(rows, tombstones)];
  return filterRows({ ...rows, kept: undefined }, (row) => isInside(row) && !isRemoved(row));
}

/** A scope's rows in small batches, which may be empty. Live ones come first. Equal rows of different runs are not merged. */
export async function* storedRows(session: Session, dataset: Dataset, scope: Scope): AsyncGenerator<Rows> {
  const { runs, head } = datasetVersionOf(session.manifest, dataset.name);
  for (const { rows } of head) yield indexRows(inScope(rows, scope), namesOf(dataset.dimensions));

  const { store } = session.services.catalog;
  const planner = new Planner(scope.filter, { by: [] });
  for (const run of runs.overlapping(scope.range)) {
    for (const [start, end] of planner.prune(run, [scope.range.from, scope.range.to])) {
      for (let segment = start; segment < end; segment++)
        for await (const stored of readSegment(store, run, segment, BLOCKS_AT_ONCE, run.indexes[0]))
          for (const rows of decodeStoredRows(stored)) yield inScope(rows, scope, run.tombstones);
    }
  }
}
