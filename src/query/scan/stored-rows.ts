// Streams the stored, rolled-up rows that match a scope, for callers that need rows instead of aggregates.

import { readRunBlocks } from '../../catalog/blocks/run-reader.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import { decodeBlock } from '../../columnar/encoding/block.js';
import { type Scope, scopeTest } from '../../columnar/row-filter.js';
import { filterRows } from '../../columnar/row-operations.js';
import type { Rows } from '../../columnar/rows.js';
import { indexRows } from '../../columnar/sort/row-sorter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { Planner } from '../plan/planner.js';
import type { Session } from '../session.js';

const BLOCKS_AT_ONCE = 16;

/** A scope's rows in small batches, live ones first. Equal rows of different runs are not merged. */
export async function* storedRows(session: Session, dataset: Dataset, scope: Scope): AsyncGenerator<Rows> {
  const { runs, head } = datasetVersionOf(session.manifest, dataset.name);
  const inScope = (rows: Rows): Rows => filterRows(rows, scopeTest(rows, scope));
  for (const { rows } of head) yield indexRows(inScope(rows), namesOf(dataset.dimensions));

  const planner = new Planner(scope.filter, []);
  for (const run of runs.overlapping(scope.range)) {
    if (!planner.planRun(run, scope.range)) continue;
    for await (const blocks of readRunBlocks(session.services.catalog.store, run, BLOCKS_AT_ONCE)) {
      for (const block of blocks) yield inScope(decodeBlock(block, run.layout, `a block of run ${run.id}`));
    }
  }
}
