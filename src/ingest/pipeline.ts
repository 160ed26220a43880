// From batches on scratch to runs whose blocks are in the store. Loads, seals, replacements and compactions all
// come this way, and differ only in where their batches come from and in what they commit.

import type { NewRun } from '../catalog/edit.js';
import { runIdOf } from '../catalog/keys.js';
import type { PartitionOptions } from '../model/dataset.js';
import { groupBy, sumRows } from '../model/lists.js';
import { randomId } from '../model/random-id.js';
import { concatRows } from '../model/row-joining.js';
import { layoutOf } from '../model/rows.js';
import { type Arrangement, arrange } from '../partition/arrangement.js';
import { decodeBlock } from '../segment/block.js';
import { asBuffer } from '../segment/table.js';
import { distribute } from './distribute.js';
import { RunBuilder } from './run-builder.js';
import { groupSpills } from './spill.js';
import type { Batch } from './tasks/gather.js';
import type { Workshop } from './workshop.js';

export type BuildPhase = 'sketching' | 'shuffling' | 'merging' | 'indexing';

export interface BuildObserver {
  onArranged?(arrangement: Arrangement): void;
  /** The shares of each phase add up to about 1. */
  onProgress?(phase: BuildPhase, share: number): void;
}

/** Dynamic partitioning: a segment for each stretch of the target size, as the rows came. */
async function cutAsTheyCame(workshop: Workshop, batches: readonly Batch[], targetRows: number): Promise<Batch[][]> {
  let room = targetRows;
  const cuts = batches.map((batch) => {
    const ends: number[] = [];
    for (; room < batch.rows; room += targetRows) if (room > 0) ends.push(room);
    room -= batch.rows;
    return { batch, ends: [...ends, batch.rows] };
  });
  const pieces = await workshop.map(cuts, async (cut) => {
    if (cut.ends.length === 1) return [cut.batch];
    const divided = await workshop.run('divide', cut);
    await workshop.discard([cut.batch]);
    return divided;
  });
  return groupSpills(pieces.flat(), targetRows);
}

/** It uses up `batches`. The runs stay invisible until the caller commits them. */
export async function buildRuns(
  workshop: Workshop,
  { declared, mayRefuse }: { readonly declared: PartitionOptions; readonly mayRefuse?: boolean },
  allBatches: readonly Batch[],
  observer: BuildObserver = {},
): Promise<NewRun[]> {
  const { dataset } = workshop;
  await workshop.discard(allBatches.filter(({ rows }) => rows === 0));
  const batches = allBatches.filter(({ rows }) => rows > 0);
  if (batches.length === 0) return [];
  const rows = sumRows(batches);
  const samples = batches.map(({ sample, layout }) => decodeBlock(asBuffer(sample), layout, 'a sample'));
  const arrangement = arrange(dataset, declared, concatRows(samples, layoutOf(dataset)), rows);
  observer.onArranged?.(arrangement);

  const { layout, key, sizing, by } = arrangement;
  const groups = by === 'DYNAMIC' ? await cutAsTheyCame(workshop, batches, sizing.targetRows) : [batches];
  const distributed = await workshop.map(groups, (group) =>
    distribute(workshop, group, {
      layout,
      key,
      sizing: by === 'DYNAMIC' ? undefined : sizing,
      declared,
      mayRefuse,
      onProgress: (phase, share) => observer.onProgress?.(phase, share / groups.length),
    }),
  );

  const jobId = randomId();
  const builders = distributed
    .flatMap((partitions) => groupBy(partitions, ({ chunk }) => chunk))
    .map((partitions, number) => new RunBuilder(workshop, arrangement, runIdOf(jobId, number), partitions));
  await workshop.announce(builders.map(({ id }) => id));
  const merges = builders.flatMap((builder) => builder.partitions.map((_, number) => ({ builder, number })));
  await workshop.map(merges, async ({ builder, number }) => {
    await builder.mergePartition(number);
    observer.onProgress?.('merging', 1 / merges.length);
  });
  await workshop.discard(distributed.flat().flatMap(({ spills }) => spills));

  return workshop.map(builders, async (builder) => {
    const run = await builder.finish();
    observer.onProgress?.('indexing', 1 / builders.length);
    return run;
  });
}
