// The first step of a migration, and the only one that cannot be undone. It checks that the store can be migrated
// whole, and then one commit shuts release 1 out.
import { FORMAT_RECORD } from '../../catalog/format.js';
import { FORMAT_KEY, KEYS, slotKey } from '../../catalog/keys.js';
import { encodeRecord } from '../../catalog/records.js';
import { keptEdits } from '../../catalog/version/journal.js';
import { decodeRun, type Run } from '../../catalog/version/run.js';
import { readState } from '../../catalog/version/state.js';
import { verifyChecksum } from '../../columnar/encoding/bytes.js';
import { encodeKey, prefixRange } from '../../model/values/key-codec.js';
import type { Entry, Store } from '../../store/store.js';
import { badInput, formatCount, isCorruption, TallyError } from '../../util/errors.js';
import { readFormat1Blocks } from './format1-runs.js';
import { type Notify, throttled } from './progress.js';

export const MARKER_KEY = encodeKey(KEYS.migration);
const BLOCKS_AT_ONCE = 256;

/**
 * Release 1 reads the format version only when it starts, so a process that was paused past its lease would take a new
 * one and go on writing format 1. It takes this record for the root, and so fails whenever it reads the state. The
 * record is well formed, or release 1 would call the store damaged and advise restoring it.
 */
const RELEASE_1_GUARD: Entry = [encodeKey([...KEYS.state, 'guard', null]), encodeRecord(null)];

/** Checks every checksum that the migration depends on. */
async function checkReadable(store: Store, onProgress: Notify): Promise<void> {
  await store.checkFiles?.();
  let checked = 0;
  const check = (bytes: Buffer, subject: string): void => {
    verifyChecksum(bytes, subject);
    if (++checked % BLOCKS_AT_ONCE === 0) onProgress(`Checking the store: ${formatCount(checked)} records so far.`);
  };
  for (const kind of [KEYS.definitions, KEYS.log, KEYS.idempotencyRecords, KEYS.expiries])
    for await (const [, record] of store.scan(prefixRange(kind))) check(record, `a record of the kind "${kind}"`);
  const removed = new Set<string>();
  for await (const edit of keptEdits(store)) for (const id of edit.removed) removed.add(id);
  const runs: Run[] = [];
  for await (const [, record] of store.scan(prefixRange(KEYS.runs))) runs.push(decodeRun(record));
  for (const run of runs.filter(({ id }) => !removed.has(id)))
    for await (const blocks of readFormat1Blocks(store, run, BLOCKS_AT_ONCE))
      for (const block of blocks) check(block, `a block of run ${run.id}`);
}

/** Does nothing if another process has begun it first. */
export async function beginMigration(store: Store, notify: Notify, { isPreview = false } = {}): Promise<void> {
  // The state is read first, so that if the format is still 1, no slot in it can belong to a process that is migrating.
  const { slots } = await readState(store);
  const [format] = await store.getMany([FORMAT_KEY]);
  if (format?.equals(FORMAT_RECORD)) return;
  if (isPreview) {
    throw badInput(
      'The store has format 1, and this command, which changes nothing, cannot migrate it. Run tallyql verify first, ' +
        'which does. The earlier release cannot open the result.',
    );
  }
  if (store.isShared && slots.some(({ value }) => value.holder !== null)) {
    throw new TallyError(
      'UNAVAILABLE',
      'The store has format 1, and an earlier release of tallyql is using it. Stop every such process, and start ' +
        'again, a minute later if one was killed. This release then migrates the store, after which the earlier one cannot open it.',
    );
  }
  notify(
    'The store has format 1, and is being migrated to format 2. The earlier release cannot open the result, so going ' +
      'back will need a backup that it made. If this is interrupted, the next start goes on with it.',
  );
  try {
    await checkReadable(store, throttled(notify));
  } catch (error) {
    if (!isCorruption(error)) throw error;
    // Another process may have begun meanwhile, and swept what was being checked.
    if ((await store.getMany([FORMAT_KEY]))[0]?.equals(FORMAT_RECORD)) return;
    // Release 1 can still answer from the undamaged part of a store, so one that cannot be migrated whole is left to it.
    throw new TallyError(
      'DATA_CORRUPTED',
      `${error.message} It was not migrated, and the earlier release can still use it.`,
    );
  }
  const isBegun = await store.commit({
    expect: [
      [FORMAT_KEY, format],
      ...slots.map(({ record }, slot) => [slotKey(slot), record] as const),
      [slotKey(slots.length), undefined],
    ],
    put: [
      [FORMAT_KEY, FORMAT_RECORD],
      [MARKER_KEY, encodeRecord({ from: 1 })],
      ...(store.isShared ? [RELEASE_1_GUARD] : []),
    ],
  });
  if (!isBegun) await beginMigration(store, () => undefined);
}
