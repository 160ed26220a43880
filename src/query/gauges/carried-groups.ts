// Finds the groups that have no event in a range, but a level from before it.
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import type { Gauge } from '../../model/schema/dataset.js';
import { measureIn } from '../aggregates/accumulator.js';
import type { Aggregator } from '../aggregates/aggregator.js';
import { type ScanReport, type ScanRequest, scan } from '../scan/scan.js';
import { type ScanContext, withKeptLevels } from '../scan/scan-context.js';
import type { ScanSource } from '../scan/table-scan.js';

const flagScratch = new Scratch(Uint8Array);

function keepWithValues(source: ScanSource, vector: RowVector, gauges: readonly Gauge[]): void {
  const columns = gauges.flatMap((gauge) => measureIn(source, gauge) ?? []);
  if (columns.some(({ hasOneValueEach }) => hasOneValueEach)) return;
  const flags = flagScratch.take(vector.length).fill(0, 0, vector.length);
  for (const { present } of columns)
    for (let entry = 0; entry < vector.length; entry++)
      if (present.at(vector.endOf(entry)) > present.at(vector.starts[entry])) flags[entry] = 1;
  vector.keep(flags);
}

/** Shows `aggregator`, which must have no accumulator, the rows that set a level of one of `gauges` before the range. */
export function scanEarlierLevels(
  context: ScanContext,
  { dataset, filter, edges, by }: ScanRequest,
  gauges: readonly Gauge[],
  aggregator: Aggregator,
): Promise<ScanReport> {
  // A level that retention kept is no event, even if it lies in the range.
  const hasKept = datasetVersionOf(context.manifest, dataset.name).runs.levels.length > 0;
  const request = { dataset, filter, by, edges: [-Infinity, edges[hasKept ? edges.length - 1 : 0]] };
  return scan(withKeptLevels(context, dataset), request, {
    get isDone() {
      return aggregator.isDone;
    },
    consume(source, vector) {
      keepWithValues(source, vector, gauges);
      return vector.length > 0 ? aggregator.consume(source, vector) : undefined;
    },
  });
}
