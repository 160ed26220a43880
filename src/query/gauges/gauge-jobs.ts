// Runs the jobs of `latest` and `integral`: follows each series' level, and adds it to the buckets of the series' group.
import type { Gauge } from '../../model/schema/dataset.js';
import { narrowLayout } from '../../model/schema/layout.js';
import { partitionPoint } from '../../util/lists.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import type { LevelAccumulator } from '../aggregates/accumulator.js';
import { GroupIndex } from '../aggregates/group-index.js';
import { IntegralAccumulator } from '../aggregates/integral.js';
import type { Job, JobResult } from '../aggregates/job.js';
import { LatestAccumulator } from '../aggregates/latest.js';
import type { ScanContext } from '../scan/scan-context.js';
import { READINGS_PER_STEP } from './readings.js';
import { fewerSeries, type OnLevel, SeriesReader } from './series-reader.js';

/** The jobs must be of one gauge, filter, set of edges and grouping. The groups must be listed, and lie within its `per`. */
export async function runGaugeJobs(context: ScanContext, gauge: Gauge, jobs: readonly Job[]): Promise<JobResult[]> {
  const [{ dataset, filter, edges, grouping }] = jobs;
  const { timeSlicer, valueIds } = context;
  const buckets = edges.length - 1;
  const end = edges[buckets];
  const needsAll = jobs.some(({ aggregate }) => aggregate.kind === 'integral');
  const accumulators = jobs.map(({ aggregate }): LevelAccumulator => {
    const Kind = aggregate.kind === 'integral' ? IntegralAccumulator : LatestAccumulator;
    return new Kind(gauge, edges, grouping?.keys?.length ?? 1);
  });

  // Both are made before any wait, so that they number values alike.
  const reader = new SeriesReader(context, dataset, gauge, filter);
  const by = grouping?.by ?? [];
  const groups = new GroupIndex(
    narrowLayout(dataset, by).dimensions.map((dimension) => valueIds.of(dimension)),
    grouping?.keys,
  );
  const positions = by.map((name) => gauge.per.indexOf(name));
  let groupOf = new Int32Array(0);

  const bucketOf = (tick: number): number =>
    buckets === 1 ? 0 : partitionPoint(0, buckets, (bucket) => edges[bucket + 1] <= tick);
  const onLevel: OnLevel = (series, level, from, to) => {
    if (grouping && series >= groupOf.length) groupOf = groups.findAll(reader.keys, positions);
    const group = grouping ? groupOf[series] : 0;
    if (group < 0) return;
    const [first, last] = [bucketOf(from), to === end ? buckets : bucketOf(to)];
    for (const accumulator of accumulators) accumulator.add(group, level, Math.max(from, edges[0]), to, first, last);
  };
  function* addLastLevels(): Steps<void> {
    const { ticks, levels } = reader.last;
    for (const [series, level] of levels.entries()) {
      if (level !== null) onLevel(series, level, ticks[series], end);
      if (series % READINGS_PER_STEP === 0) yield;
    }
  }

  try {
    const needsOnlyEnd = buckets <= 1 && !needsAll;
    await reader.startAt(needsOnlyEnd ? end : edges[0]);
    if (!needsOnlyEnd) await reader.follow(edges, needsAll, onLevel);
    if (buckets > 0) await timeSlicer.run(addLastLevels(), fewerSeries);
    return accumulators.map((accumulator) => ({ accumulator, groups: groups.keys, report: reader.report }));
  } finally {
    reader.close();
    valueIds.trim();
  }
}
