// The rolled-up rows themselves, for when a count is not what is wanted.
import { holdingsOf } from '../catalog/manifest.js';
import { readRunBlocks } from '../catalog/run-reader.js';
import type { Dataset } from '../model/dataset.js';
import { type Scope, scopeTest } from '../model/filter-rows.js';
import { filterRows } from '../model/row-operations.js';
import { namesOf, type Rows } from '../model/rows.js';
import { decodeBlock } from '../segment/block.js';
import { indexRows } from '../segment/row-sorter.js';
import { Planner } from './planner.js';
import type { Session } from './session.js';

const BLOCKS_AT_ONCE = 16;

/** A scope's rows in small batches, live ones first. Equal rows of different runs are not merged. */
export async function* storedRows(session: Session, dataset: Dataset, scope: Scope): AsyncGenerator<Rows> {
  const { runs, head } = holdingsOf(session.manifest, dataset.name);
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
