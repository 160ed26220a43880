// Brings rows that the store or the memory already holds back to scratch, to be built again.
import type { Run } from '../catalog/run.js';
import { readRunBlocks } from '../catalog/run-reader.js';
import type { Dataset } from '../model/dataset.js';
import type { Scope } from '../model/filter-rows.js';
import { layoutOf, type Rows } from '../model/rows.js';
import { comfortableRows } from '../partition/arrangement.js';
import { encodeBlock } from '../segment/block.js';
import type { Batch } from './tasks/gather.js';
import type { Workshop } from './workshop.js';

export function spillRows(workshop: Workshop, dataset: Dataset, batches: readonly Rows[]): Promise<Batch[]> {
  const layout = layoutOf(dataset);
  return workshop.map(batches, (rows) =>
    workshop.run('unpack', { blocks: [encodeBlock(rows, layout)], from: layout, to: layout }),
  );
}

/** Nothing may remove the runs meanwhile. */
export function spillRuns(
  workshop: Workshop,
  dataset: Dataset,
  runs: readonly Run[],
  except?: Scope,
): Promise<Batch[]> {
  const { catalog, blockRows } = workshop.services;
  const blocksAtOnce = Math.ceil(comfortableRows(dataset) / 4 / blockRows);
  async function* parts() {
    for (const run of runs) {
      for await (const blocks of readRunBlocks(catalog.store, run, blocksAtOnce)) yield { blocks, from: run.layout };
    }
  }
  return workshop.map(parts(), (part) => workshop.run('unpack', { ...part, to: layoutOf(dataset), except }));
}
