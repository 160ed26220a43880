// The `amend` mutation, which puts each event in the place of the stored one with its id, or adds it.

import { concatStrings } from '../../columnar/byte-strings.js';
import { hasId } from '../../columnar/id-column.js';
import { keptOf } from '../../columnar/kept-events.js';
import { checkReason } from '../../model/change.js';
import { badInput } from '../../util/errors.js';
import { BuildContext } from '../build/build-context.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { type ChangeResult, KeyUse, resultOf } from '../delete/change-request.js';
import { refuseExpired } from '../delete/expiry.js';
import { type EventInput, findEvent, firstTickAmong, readEvents, type Sender } from '../live/event-input.js';
import { buildPieces } from '../live/large-mutation.js';
import { type Amender, Amendment, idsToAmend } from './amendment.js';

export interface AmendRequest extends Sender, Amender {
  readonly events: readonly EventInput[];
  readonly dryRun?: boolean;
  /** The digest of the events before stored values were filled in. Those may change, and a retry must still match. */
  readonly sentDigest?: string;
  /** Throws if `events` are out of date. No other write can change the stored ones between this and the commit. */
  readonly checkEvents?: () => Promise<void>;
}

export async function amendEvents(writer: DatasetWriter, request: AmendRequest): Promise<ChangeResult> {
  const { dataset, services } = writer;
  const ids = idsToAmend(writer);
  const idName = dataset.eventId?.field.name;
  checkReason(request);
  const { pieces, keyName, digest } = await readEvents(dataset, request.events, request, services);
  const withoutId = findEvent(pieces, (rows) => rows.ticks.findIndex((_tick, row) => !hasId(keptOf(rows).ids, row)));
  if (withoutId)
    throw badInput(`events[${withoutId.position}] has no ${idName}, so it names no event. Give it one, or ingest it.`);
  const amendment = new Amendment(writer, concatStrings(pieces.map((rows) => keptOf(rows).ids)), request);
  if (amendment.firstRepeat >= 0)
    throw badInput(
      `events[${amendment.firstRepeat}].${idName} is that of an earlier event in the list. Give each event once.`,
    );
  const keyUse = new KeyUse(writer, { key: request.key, name: keyName }, `amend ${request.sentDigest ?? digest}`);
  if (await keyUse.isRetry()) return resultOf(writer, 0, 0);
  refuseExpired(writer, pieces);
  const added = request.events.length;
  if (request.dryRun) return resultOf(writer, await amendment.count(firstTickAmong(pieces)), added);
  await writer.waitForCapacity();
  const removed = await BuildContext.use(services, dataset, {}, async (context) => {
    const records = () => [...keyUse.entries(), ids.fence.entry()];
    const swap = { add: await buildPieces(context, pieces), addedRows: pieces, records, readSet: keyUse.readSet };
    const isRetry = async (): Promise<boolean> => {
      if (await keyUse.isRetry()) return true;
      await request.checkEvents?.();
      return false;
    };
    return writer.inCorrectionsTurn(() => amendment.commit(context, swap, isRetry));
  });
  return removed === undefined ? resultOf(writer, 0, 0) : resultOf(writer, removed, added);
}
