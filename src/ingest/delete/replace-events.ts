// The `replace` mutation, which swaps the events of a time range and filter for new ones in one commit.

import { type Scope, scopeTest } from '../../columnar/row-filter.js';
import type { Rows } from '../../columnar/rows.js';
import type { Author } from '../../model/change.js';
import { storedFilterKey } from '../../model/filter/filter.js';
import { readFilter } from '../../model/filter/filter-input.js';
import { readExactRange, type TimeBounds } from '../../model/time/time-range.js';
import { badInput } from '../../util/errors.js';
import { BuildContext } from '../build/build-context.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { piecesWithoutVoided } from '../dedup/voided-ids.js';
import {
  countEventsIn,
  type EventInput,
  findEvent,
  firstTickAmong,
  readEvents,
  type Sender,
} from '../live/event-input.js';
import { buildPieces } from '../live/large-mutation.js';
import { type ChangeResult, countRemovable, KeyUse, resultOf } from './change-request.js';
import { refuseExpired } from './expiry.js';
import { checkExpectation } from './replacer.js';

export interface ReplaceRequest extends TimeBounds, Sender, Author {
  readonly events: readonly EventInput[];
  readonly where?: unknown;
  readonly expectRemoved?: number | null;
  readonly dryRun?: boolean;
}

function checkInside(pieces: readonly Rows[], scope: Scope): void {
  const outside = findEvent(pieces, (rows) => {
    const isInside = scopeTest(rows, scope);
    return rows.ticks.findIndex((_tick, row) => !isInside(row));
  });
  if (!outside) return;
  throw badInput(
    `events[${outside.position}] is outside the range or the filter that is being replaced. Widen them, or ingest it separately.`,
  );
}

export async function replaceEvents(writer: DatasetWriter, request: ReplaceRequest): Promise<ChangeResult> {
  const { dataset, services, ids, reader } = writer;
  const { key, tenant, subject, expectRemoved } = request;
  const scope = { filter: readFilter(dataset, { where: request.where }), range: readExactRange(dataset, request) };
  if (!Number.isFinite(scope.range.to - scope.range.from))
    throw badInput('replace needs both timestampFrom and timestampTo.');
  checkExpectation(expectRemoved);
  const events = await readEvents(dataset, request.events, request, services);
  checkInside(events.pieces, scope);
  const digest = `replace ${scope.range.from} ${scope.range.to} ${storedFilterKey(scope.filter, writer.dataset.dimensions)} ${events.digest}`;
  const keyUse = new KeyUse(writer, { key, name: events.keyName }, digest);

  /** The events to add. Undefined if this is a retry, even one whose events have since expired. */
  const admit = async (): Promise<readonly Rows[] | undefined> => {
    if (await keyUse.isRetry()) return undefined;
    refuseExpired(writer, events.pieces);
    await reader.checkAnswerable(dataset, scope, tenant);
    return piecesWithoutVoided(writer, events.pieces, scope);
  };

  if (request.dryRun) {
    const pieces = await admit();
    if (!pieces) return resultOf(writer, 0, 0);
    const removed = await countRemovable(writer, scope, { expectRemoved, firstAddedTick: firstTickAmong(pieces) });
    return resultOf(writer, removed, countEventsIn(pieces));
  }
  return writer.replacer.replace(
    'replace',
    scope,
    async (commit) => {
      const pieces = await admit();
      if (!pieces) return resultOf(writer, 0, 0);
      const removed = await BuildContext.use(services, dataset, {}, async (context) => {
        // A replacement is not deduplicated, but its ids are stored, so that a late retry of an ingest adds nothing.
        const records = () => [...keyUse.entries(), ...(ids ? [ids.fence.entry()] : [])];
        return commit(context, {
          add: await buildPieces(context, pieces),
          addedRows: pieces,
          records,
          readSet: keyUse.readSet,
        });
      });
      return resultOf(writer, removed, countEventsIn(pieces));
    },
    { change: { kind: 'REPLACE', subject }, expectRemoved },
  );
}
