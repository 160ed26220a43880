// Distributes spilled rows into partitions: sketches their keys, chooses boundaries, and shuffles the rows.
import type { PartitionOptions } from '../../model/schema/dataset.js';
import type { Layout } from '../../model/schema/layout.js';
import { SKETCH_K_MAX } from '../../model/schema/partition-options.js';
import { encodeKey } from '../../model/values/key-codec.js';
import { compareTuples, type Tuple } from '../../model/values/values.js';
import type { Sizing } from '../../partition/boundaries.js';
import type { PartitionKey } from '../../partition/partition-key.js';
import { rowsPerWorker } from '../../partition/partition-plan.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { sumRows } from '../../util/lists.js';
import type { BuildContext } from './build-context.js';
import { groupSpills, type Spill } from './spill.js';
import type { Partition } from './tasks/merge.js';

const PARTITIONS_MAX = 50_000;
/** A sketch's error is a fraction of all rows, so k grows with the partitions to keep it to a few percent of one. */
const SKETCH_K_PER_PARTITION = 128;
const SKETCH_K_LEAST = 1024;
/** The relative sampling error in a partition's size is about 1 / sqrt(this). */
const SAMPLES_PER_PARTITION = 8192;
/** Used if no size was declared. The target then need not be met closely, and one thread merges all the samples. */
const SAMPLES_PER_ROUGH_PARTITION = 1024;

export interface Distribution {
  readonly layout: Layout;
  readonly key: PartitionKey;
  /** If absent, rows are partitioned only by time chunk. */
  readonly sizing?: Sizing;
  readonly declared: PartitionOptions;
  /** Whether to refuse too many partitions. Only loads set it: acknowledged events must always be built. */
  readonly mayRefuse?: boolean;
  readonly onProgress?: (phase: 'sketching' | 'shuffling', share: number) => void;
}

function checkPartitionCount(partitions: number): void {
  if (partitions <= PARTITIONS_MAX) return;
  throw limitExceeded(
    `The rows would make more than ${formatCount(PARTITIONS_MAX)} segments at once. Use a longer time chunk or more target rows.`,
  );
}

/** Returns the non-empty partitions in key order, and deletes the files of `spills`. */
export async function distribute(
  context: BuildContext,
  spills: readonly Spill[],
  distribution: Distribution,
): Promise<Partition[]> {
  const { layout, key, sizing, declared, mayRefuse, onProgress } = distribution;
  const rows = sumRows(spills);
  const expected = Math.ceil(rows / (sizing?.targetRows ?? Infinity));
  if (mayRefuse) checkPartitionCount(expected);
  const k = declared.sketchK ?? Math.min(Math.max(SKETCH_K_PER_PARTITION * expected, SKETCH_K_LEAST), SKETCH_K_MAX);

  let groups = groupSpills(spills, rowsPerWorker(layout) / 2);
  let boundaries: Tuple[] = [];
  if (sizing && rows > Math.min(sizing.targetRows, sizing.maxRows)) {
    const samples = (declared.targetRows ?? declared.maxRows) ? SAMPLES_PER_PARTITION : SAMPLES_PER_ROUGH_PARTITION;
    const sampleLevel = Math.max(0, Math.floor(Math.log2(sizing.targetRows / samples)));
    const sketches = await context.map(groups, async (group, seed) => {
      const { sketchPath, rolledUp } = await context.run(
        'sketch',
        {
          spills: group,
          layout,
          key,
          k,
          sampleLevel,
          seed,
        },
        rows,
      );
      if (rolledUp) await context.discard(group);
      onProgress?.('sketching', 1 / groups.length);
      return { path: sketchPath, spills: rolledUp ? [rolledUp] : group };
    });
    boundaries = await context.run('cut', { sketchPaths: sketches.map(({ path }) => path), key, sizing, k }, rows);
    await context.discard(sketches);
    groups = sketches.map((sketched) => sketched.spills);
  }

  const partitions = new Map<string, Partition & { spills: Spill[] }>();
  await context.map(groups, async (group) => {
    const partials = await context.run(
      'shuffle',
      {
        spills: group,
        layout,
        key,
        boundaries,
        bounds: sizing?.bounds ?? [],
      },
      rows,
    );
    for (const { lower, upper, spill } of partials) {
      const name = encodeKey(lower).toString('latin1');
      const chunk = lower[0] as number;
      const partition = partitions.get(name) ?? {
        chunk,
        lower: lower.slice(1),
        upper: upper[0] === chunk ? upper.slice(1) : undefined,
        spills: [],
      };
      partition.spills.push(spill);
      partitions.set(name, partition);
      if (mayRefuse) checkPartitionCount(partitions.size);
    }
    await context.discard(group);
    onProgress?.('shuffling', 1 / groups.length);
  });
  return [...partitions.values()].sort((a, b) => a.chunk - b.chunk || compareTuples(a.lower, b.lower));
}
