// Finds where a scope's events are stored, and which of them are not single events.
import { KeptBlock, type PlacedRows } from '../../catalog/blocks/kept-blocks.js';
import { firstRolledUp, rolledUpIdError } from '../../catalog/dedup/id-matches.js';
import { type DatasetVersion, datasetVersionOf } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import { idColumnOf, tenantPrefix } from '../../columnar/id-column.js';
import { hashIds } from '../../columnar/id-table.js';
import { keptOf, NOT_KEPT } from '../../columnar/kept-events.js';
import type { Scope } from '../../columnar/row-filter.js';
import { hasMeasureConditions, withoutMeasureConditions } from '../../model/filter/event-conditions.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { badInput, pluralize } from '../../util/errors.js';
import { Aggregator } from '../aggregates/aggregator.js';
import { CountAccumulator } from '../aggregates/count.js';
import { NamedIds } from '../scan/event-filter.js';
import { liveRowsIn } from '../scan/live-rows.js';
import { scan } from '../scan/scan.js';
import { type ScanContext, withRuns } from '../scan/scan-context.js';
import type { ScanConsumer } from '../scan/table-scan.js';

const ROW_BYTES = 8;

/** The scope's rows in the time orders of `runs`, which must keep events. Runs that have none are left out. */
export async function findRows(
  context: ScanContext,
  dataset: Dataset,
  { filter, range }: Scope,
  runs: readonly Run[],
  onlySegment?: number,
): Promise<Map<Run, PlacedRows[]>> {
  const found = new Map<Run, Map<number, PlacedRows & { rows: number[] }>>();
  const { memory } = context.timeSlicer;
  let heldBytes = 0;
  const consumer: ScanConsumer = {
    consume({ origin, blockNumber: number }, { starts, length }) {
      const { run, segment } = origin as NonNullable<typeof origin>;
      const ofRun = found.get(run) ?? new Map();
      const key = number * run.segments.length + segment;
      const rows = Array.from(starts.subarray(0, length));
      // A block that tombstones cover in part is scanned once for each part.
      const earlier = ofRun.get(key)?.rows;
      found.set(
        run,
        ofRun.set(key, { segment, number, rows: earlier ? [...earlier, ...rows].sort((a, b) => a - b) : rows }),
      );
      heldBytes += ROW_BYTES * length;
      memory.add(ROW_BYTES * length);
      return undefined;
    },
  };
  const request = {
    dataset,
    filter,
    edges: [range.from, range.to],
    by: [],
    needsStoredRows: true,
    segment: onlySegment,
  };
  await scan(withRuns(context, dataset, runs), request, consumer).finally(() => memory.add(-heldBytes));
  return new Map(Array.from(found, ([run, ofRun]) => [run, [...ofRun.values()]]));
}

/** The scope's events that came from release 1 or from an export. Its filter must have no condition on a measure. */
async function countRolledUp(context: ScanContext, dataset: Dataset, scope: Scope): Promise<number> {
  const { cache, valueIds, timeSlicer } = context;
  const { runs, head } = datasetVersionOf(context.manifest, dataset.name);
  const counter = new CountAccumulator();
  const aggregator = new Aggregator(valueIds, [counter], { dataset, buckets: 1 });
  const withoutEvents = runs.all.filter(({ layout }) => !layout.keepsEvents);
  const request = { dataset, filter: scope.filter, edges: [scope.range.from, scope.range.to], by: [] };
  if (withoutEvents.length > 0) await scan(withRuns(context, dataset, withoutEvents), request, aggregator);
  let [events] = counter.counts;
  const mixed = runs.all.filter(({ segments }) => segments.some(({ hasRolledUp }) => hasRolledUp));
  for (const [run, places] of mixed.length > 0 ? await findRows(context, dataset, scope, mixed) : []) {
    for (const place of places) {
      if (timeSlicer.shouldYield) await timeSlicer.yield(() => 'Narrow the filter or the time range');
      const kept = await KeptBlock.open(cache, run, place);
      for (const row of place.rows)
        if (kept.events.arrivals[row] === NOT_KEPT) events += kept.block.countIn(row, row + 1);
    }
  }
  for (const batch of head) {
    const { arrivals } = keptOf(batch.rows);
    for (const row of arrivals.includes(NOT_KEPT) ? await timeSlicer.run(liveRowsIn(batch, scope)) : [])
      if (arrivals[row] === NOT_KEPT) events += batch.rows.counts[row];
  }
  return events;
}

/** The matching events that cannot be listed. The scope must have passed `checkAnswerable`. */
export async function countUnlisted(context: ScanContext, dataset: Dataset, scope: Scope): Promise<number> {
  // A condition on a measure is refused if any such event could match.
  return hasMeasureConditions(scope.filter) ? 0 : countRolledUp(context, dataset, scope);
}

/** Refuses a filter whose answer would be a guess about rolled-up rows. `current` is what knows the store's ids. */
export async function checkAnswerable(
  context: ScanContext,
  dataset: Dataset,
  { filter, range }: Scope,
  { current, tenant }: { readonly current: DatasetVersion; readonly tenant: string | undefined },
): Promise<void> {
  const ids = NamedIds.of(filter)?.texts;
  if (ids && current.runs.retired.length > 0) {
    // A tenant is told only of its own ids.
    const stored = hashIds(idColumnOf(ids.map((id) => tenantPrefix(tenant) + id)));
    const options = { anyTenant: tenant === undefined, afterMs: Date.now() - (dataset.eventId?.windowMs ?? 0) };
    const row = await firstRolledUp(context.cache, current, stored, options);
    if (row !== undefined) throw rolledUpIdError(ids[row]);
  }
  if (hasMeasureConditions(filter))
    await refuseRolledUp(context, dataset, { filter, range }, 'The filter compares a measure');
}

/** Throws if a rolled-up event could be in the scope. `need` says why single events are needed. */
export async function refuseRolledUp(
  context: ScanContext,
  dataset: Dataset,
  { filter, range }: Scope,
  need: string,
): Promise<void> {
  const events = await countRolledUp(context, dataset, { filter: withoutMeasureConditions(filter), range });
  if (events === 0) return;
  throw badInput(
    `${need}, but ${pluralize(events, 'event')} in its range came from release 1 or from an export of rows, ` +
      'and so were rolled up. Narrow the range or the filter, or load those events again with --replace.',
  );
}
