// Copies rows from memory or from stored runs to scratch files, so that they can be built into new runs.

import { readRunBlocks } from '../../catalog/blocks/run-reader.js';
import type { Removal } from '../../catalog/dedup/removals.js';
import type { NewRun } from '../../catalog/version/edit.js';
import type { Run } from '../../catalog/version/run.js';
import { encodeBlock } from '../../columnar/encoding/block.js';
import type { Scope } from '../../columnar/row-filter.js';
import type { Rows } from '../../columnar/rows.js';
import { layoutOf } from '../../model/schema/layout.js';
import { rowsPerWorker } from '../../partition/partition-plan.js';
import { inheritedOptions } from '../compaction/compaction-plan.js';
import type { BuildContext } from './build-context.js';
import { buildRuns } from './pipeline.js';
import type { Batch } from './tasks/gather.js';

export function spillRows(context: BuildContext, batches: readonly Rows[]): Promise<Batch[]> {
  const layout = layoutOf(context.dataset);
  return context.map(batches, (rows) =>
    context.run('unpack', { blocks: [encodeBlock(rows, layout)], from: layout, to: layout }),
  );
}

/** Builds new runs with the same events, minus those in `except`. The caller must retain a version with `runs`. */
export async function rebuildRuns(
  context: BuildContext,
  runs: readonly Run[],
  except?: Scope,
): Promise<{ rebuilt: NewRun[]; removals: Removal[] }> {
  const { dataset } = context;
  const { catalog, blockRows } = context.services;
  const blocksAtOnce = Math.ceil(rowsPerWorker(dataset) / 4 / blockRows);
  async function* parts() {
    for (const run of runs) {
      for await (const blocks of readRunBlocks(catalog.store, run, blocksAtOnce)) yield { blocks, from: run.layout };
    }
  }
  const batches = await context.map(parts(), (part) =>
    context.run('unpack', { ...part, to: layoutOf(dataset), except }),
  );
  const rebuilt = await buildRuns(context, { declared: inheritedOptions(runs[0]) }, batches);
  return { rebuilt, removals: batches.flatMap(({ removal }) => removal ?? []) };
}
