// Builds scratch batches into runs, and writes their blocks to the store. Loads, flushes, replacements and compactions
// all use it, and differ only in where their batches come from and in what they commit.

import { runIdOf } from '../../catalog/keys.js';
import type { NewRun } from '../../catalog/version/edit.js';
import { concatRows } from '../../columnar/concat.js';
import { decodeBlock } from '../../columnar/encoding/block.js';
import { asBuffer } from '../../columnar/encoding/bytes.js';
import type { Dataset, PartitionOptions } from '../../model/schema/dataset.js';
import { type PartitionPlan, planPartitions } from '../../partition/partition-plan.js';
import { groupBy, sumRows } from '../../util/lists.js';
import { randomId } from '../../util/random.js';
import type { BuildContext } from './build-context.js';
import { distribute } from './distribute.js';
import { RunBuilder } from './run-builder.js';
import { groupSpills } from './spill.js';
import { type Batch, sampleLayout } from './tasks/gather.js';

export type BuildPhase = 'sketching' | 'shuffling' | 'merging' | 'indexing';

interface BuildOptions {
  readonly declared: PartitionOptions;
  /** Whether it may fail for making too many segments. */
  readonly mayRefuse?: boolean;
  /** The rows' definition, if it is not the context's. */
  readonly dataset?: Dataset;
}

export interface BuildObserver {
  onPlanned?(plan: PartitionPlan): void;
  /** The shares of each phase add up to about 1. */
  onProgress?(phase: BuildPhase, share: number): void;
}

/** Dynamic partitioning: groups the rows, in arrival order, into consecutive ranges of `targetRows`. */
async function cutInArrivalOrder(
  context: BuildContext,
  batches: readonly Batch[],
  targetRows: number,
): Promise<Batch[][]> {
  let room = targetRows;
  const cuts = batches.map((batch) => {
    const ends: number[] = [];
    for (; room < batch.rows; room += targetRows) if (room > 0) ends.push(room);
    room -= batch.rows;
    return { batch, ends: [...ends, batch.rows] };
  });
  const pieces = await context.map(cuts, async (cut) => {
    if (cut.ends.length === 1) return [cut.batch];
    const divided = await context.run('divide', cut);
    await context.discard([cut.batch]);
    return divided;
  });
  return groupSpills(pieces.flat(), targetRows);
}

/** Deletes the batches' scratch files. The runs stay invisible until the caller commits them. */
export async function buildRuns(
  context: BuildContext,
  { declared, mayRefuse, dataset = context.dataset }: BuildOptions,
  allBatches: readonly Batch[],
  observer: BuildObserver = {},
): Promise<NewRun[]> {
  await context.discard(allBatches.filter(({ rows }) => rows === 0));
  const batches = allBatches.filter(({ rows }) => rows > 0);
  if (batches.length === 0) return [];
  const rows = sumRows(batches);
  const samples = batches.map(({ sample, layout }) => decodeBlock(asBuffer(sample), sampleLayout(layout), 'a sample'));
  const plan = planPartitions(
    dataset,
    declared,
    concatRows(samples, sampleLayout(dataset)),
    rows,
    context.services.rollupShare,
  );
  observer.onPlanned?.(plan);

  const { layout, key, sizing, by } = plan;
  const groups = by === 'DYNAMIC' ? await cutInArrivalOrder(context, batches, sizing.targetRows) : [batches];
  const distributed = await context.map(groups, (group) =>
    distribute(context, group, {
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
    .map((partitions, number) => new RunBuilder(context, plan, runIdOf(jobId, number), partitions));
  await context.markPending(builders.map(({ id }) => id));
  const merges = builders.flatMap((builder) => builder.partitions.map((_, number) => ({ builder, number })));
  await context.map(merges, async ({ builder, number }) => {
    await builder.mergePartition(number);
    observer.onProgress?.('merging', 1 / merges.length);
  });
  await context.discard(distributed.flat().flatMap(({ spills }) => spills));

  return context.map(builders, async (builder) => {
    const run = await builder.finish();
    observer.onProgress?.('indexing', 1 / builders.length);
    return run;
  });
}
