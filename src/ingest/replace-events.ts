// The `replace` mutation.
import { Sightings } from '../catalog/sightings.js';
import { badInput } from '../model/errors.js';
import { filterKey } from '../model/filter.js';
import { readFilter } from '../model/filter-input.js';
import { type Scope, scopeTest } from '../model/filter-rows.js';
import type { Rows } from '../model/rows.js';
import { readExactRange, type TimeBounds } from '../model/time-range.js';
import type { DatasetWriter } from './dataset-writer.js';
import { type EventInput, readEvents, type Sender } from './event-input.js';
import { refuseExpired } from './expiry.js';
import { buildRuns } from './pipeline.js';
import { spillRows } from './reopen.js';
import { keyConflict } from './retry-keys.js';
import { Workshop } from './workshop.js';

export interface ReplaceRequest extends TimeBounds, Sender {
  readonly events: readonly EventInput[];
  readonly where?: unknown;
  readonly dryRun?: boolean;
}

export interface ChangeResult {
  readonly removed: number;
  readonly added: number;
  readonly version: number;
}

function checkInside(rows: Rows, scope: Scope): void {
  const isInside = scopeTest(rows, scope);
  for (let row = 0; row < rows.length; row++) {
    if (isInside(row)) continue;
    throw badInput(
      `events[${row}] is outside the range or the filter that is being replaced. Widen them, or ingest it separately.`,
    );
  }
}

export async function replaceEvents(writer: DatasetWriter, request: ReplaceRequest): Promise<ChangeResult> {
  const { dataset, services, keys, ids } = writer;
  const { key } = request;
  const scope = { filter: readFilter(dataset, { where: request.where }), range: readExactRange(dataset, request) };
  if (!Number.isFinite(scope.range.to - scope.range.from))
    throw badInput('replace needs both timestampFrom and timestampTo.');
  const events = readEvents(dataset, request.events, request, services.limits);
  const keyNames = events.keyName ? [events.keyName] : [];
  checkInside(events.rows, scope);
  const added = events.rows.length;
  const digest = `replace ${scope.range.from} ${scope.range.to} ${filterKey(scope.filter)} ${events.digest}`;

  const { catalog } = services;
  const sightings = new Sightings(catalog.store);

  /** A retry changes nothing, and says so, even if its events have expired since. */
  const asRetry = async (): Promise<ChangeResult | undefined> => {
    const [receipt] = await keys.find(keyNames, sightings);
    if (receipt && receipt.digest !== digest) throw keyConflict(key as string);
    if (!receipt) refuseExpired(writer, events.rows);
    return receipt && { removed: 0, added: 0, version: catalog.current.version };
  };

  if (request.dryRun) {
    return (
      (await asRetry()) ?? {
        version: catalog.current.version,
        removed: await writer.count(dataset, scope),
        added,
      }
    );
  }
  return writer.replacer.replace(scope, async (commit) => {
    const retry = await asRetry();
    if (retry) return retry;
    const removed = await Workshop.use(services, dataset, {}, async (workshop) => {
      const claim = workshop.activity;
      // Ids are not checked, but they are remembered, so that a late retry of the original adds nothing.
      await ids?.claim(events.ids ?? [], claim);
      const add = await buildRuns(workshop, { declared: dataset.partition }, await spillRows(workshop, [events.rows]));
      const records = () => [...keys.entries(keyNames, { digest }), ...(ids?.uphold(claim) ?? [])];
      return commit(workshop, { add, records, sightings });
    });
    return { removed, added, version: catalog.current.version };
  });
}
