// Brings rows that the store or the memory already holds back to scratch, to be built again.

import type { NewRun } from '../catalog/edit.js';
import type { Removal } from '../catalog/removals.js';
import type { Run } from '../catalog/run.js';
import { readRunBlocks } from '../catalog/run-reader.js';
import type { Scope } from '../model/filter-rows.js';
import { layoutOf, type Rows } from '../model/rows.js';
import { comfortableRows } from '../partition/arrangement.js';
import { encodeBlock } from '../segment/block.js';
import { lastingOptions } from './compaction-plan.js';
import { buildRuns } from './pipeline.js';
import type { Batch } from './tasks/gather.js';
import type { Workshop } from './workshop.js';

export function spillRows(workshop: Workshop, batches: readonly Rows[]): Promise<Batch[]> {
  const layout = layoutOf(workshop.dataset);
  return workshop.map(batches, (rows) =>
    workshop.run('unpack', { blocks: [encodeBlock(rows, layout)], from: layout, to: layout }),
  );
}

/** New runs with the same events, less those in `except`. A version that holds `runs` must be pinned. */
export async function rebuildRuns(
  workshop: Workshop,
  runs: readonly Run[],
  except?: Scope,
): Promise<{ rebuilt: NewRun[]; removals: Removal[] }> {
  const { dataset } = workshop;
  const { catalog, blockRows } = workshop.services;
  const blocksAtOnce = Math.ceil(comfortableRows(dataset) / 4 / blockRows);
  async function* parts() {
    for (const run of runs) {
      for await (const blocks of readRunBlocks(catalog.store, run, blocksAtOnce)) yield { blocks, from: run.layout };
    }
  }
  const batches = await workshop.map(parts(), (part) =>
    workshop.run('unpack', { ...part, to: layoutOf(dataset), except }),
  );
  const rebuilt = await buildRuns(workshop, { declared: lastingOptions(runs[0]) }, batches);
  return { rebuilt, removals: batches.flatMap(({ removal }) => removal ?? []) };
}
