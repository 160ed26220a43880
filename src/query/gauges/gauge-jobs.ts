// Runs the jobs of `latest` and `integral`: follows each series' level, and adds it to the buckets of the series' group.
import type { Gauge } from '../../model/schema/dataset.js';
import { narrowLayout } from '../../model/schema/layout.js';
import { partitionPoint } from '../../util/lists.js';
import type { LevelAccumulator } from '../aggregates/accumulator.js';
import { GroupIndex } from '../aggregates/group-index.js';
import { IntegralAccumulator } from '../aggregates/integral.js';
import type { Job, JobResult } from '../aggregates/job.js';
import { LatestAccumulator } from '../aggregates/latest.js';
import type { ScanContext } from '../scan/scan-context.js';
import type { LevelVector } from './level-vector.js';
import { SeriesReader } from './series-reader.js';

/** Turns each entry's series into its group, and finds its buckets. */
function assignCells(vector: LevelVector, groupOf: Int32Array | undefined, edges: readonly number[]): void {
  const { groups, froms, tos, firsts, lasts, length } = vector;
  const buckets = edges.length - 1;
  const bucketOf = (tick: number): number => partitionPoint(0, buckets, (bucket) => edges[bucket + 1] <= tick);
  for (let entry = 0; entry < length; entry++) {
    groups[entry] = groupOf ? groupOf[groups[entry]] : 0;
    firsts[entry] = buckets === 1 ? 0 : bucketOf(froms[entry]);
    lasts[entry] = buckets === 1 ? +(tos[entry] === edges[1]) : bucketOf(tos[entry]);
  }
}

/** The jobs must be of one gauge, filter, set of edges and grouping. The groups must be listed, and lie within its `per`. */
export async function runGaugeJobs(context: ScanContext, gauge: Gauge, jobs: readonly Job[]): Promise<JobResult[]> {
  const [{ dataset, filter, edges, grouping }] = jobs;
  const { valueIds } = context;
  const buckets = edges.length - 1;
  const end = edges[buckets];
  const needsAll = jobs.some(({ aggregate }) => aggregate.kind === 'integral');
  const needsOnlyEnd = buckets <= 1 && !needsAll;
  const accumulators = jobs.map(({ aggregate }): LevelAccumulator => {
    const Kind = aggregate.kind === 'integral' ? IntegralAccumulator : LatestAccumulator;
    return new Kind(gauge, edges, grouping?.keys?.length ?? 1);
  });

  // Both are made before any wait, so that they number values alike.
  const reader = new SeriesReader(context, dataset, gauge, filter, needsOnlyEnd ? end : edges[0]);
  const by = grouping?.by ?? [];
  const groups = new GroupIndex(
    narrowLayout(dataset, by).dimensions.map((dimension) => valueIds.of(dimension)),
    grouping?.keys,
  );
  const positions = by.map((name) => gauge.per.indexOf(name));
  let groupOf = new Int32Array(0);

  const onLevels = (vector: LevelVector): void => {
    if (grouping && groupOf.length < reader.keys.size) groupOf = groups.findAll(reader.keys, positions);
    assignCells(vector, grouping && groupOf, edges);
    for (const accumulator of accumulators) accumulator.add(vector);
  };

  try {
    await reader.start();
    if (!needsOnlyEnd) await reader.follow(edges, needsAll, onLevels);
    if (buckets > 0) await reader.finish(end, onLevels);
    return accumulators.map((accumulator) => ({ accumulator, groups: groups.keys, report: reader.report }));
  } finally {
    reader.close();
    valueIds.trim();
  }
}
