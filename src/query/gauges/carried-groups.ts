// Finds the groups that have no event in a range, but a level from before it.
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import type { Gauge } from '../../model/schema/dataset.js';
import { measureIn } from '../aggregates/accumulator.js';
import type { Aggregator } from '../aggregates/aggregator.js';
import { type ScanReport, type ScanRequest, scan } from '../scan/scan.js';
import { forGauge, type ScanContext } from '../scan/scan-context.js';
import type { ScanSource } from '../scan/table-scan.js';

const flagScratch = new Scratch(Uint8Array);

function keepWithValues(source: ScanSource, vector: RowVector, gauge: Gauge): void {
  const present = measureIn(source, gauge)?.present;
  if (present?.countsOnes) return;
  const flags = flagScratch.take(vector.length);
  for (let entry = 0; entry < vector.length; entry++)
    flags[entry] = present && present.at(vector.endOf(entry)) > present.at(vector.starts[entry]) ? 1 : 0;
  vector.keep(flags);
}

/** Shows `aggregator`, which must have no accumulator, the rows that set a level of `gauge` before the range. */
export function scanEarlierLevels(
  context: ScanContext,
  { dataset, filter, edges, by }: ScanRequest,
  gauge: Gauge,
  aggregator: Aggregator,
): Promise<ScanReport> {
  // A level that retention kept is no event, even if it lies in the range.
  const hasKept = datasetVersionOf(context.manifest, dataset.name).runs.levels.length > 0;
  const end = edges[hasKept ? edges.length - 1 : 0];
  return scan(
    forGauge(context, dataset, gauge, end),
    { dataset, filter, by, edges: [-Infinity, end] },
    {
      get isDone() {
        return aggregator.isDone;
      },
      consume(source, vector) {
        keepWithValues(source, vector, gauge);
        return vector.length > 0 ? aggregator.consume(source, vector) : undefined;
      },
    },
  );
}
