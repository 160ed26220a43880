// What test/fixtures/backup-1 holds besides the events of baseline.js.
import { hash } from 'node:crypto';
import { Readable } from 'node:stream';

const visits = (user, ids) => ids.map((id, index) => ({ timestamp: 200_000 + index, user, id }));

/** Ids that differ only in case, or that only look like a UUID. */
export const UUIDS = visits(10, [
  '0b9e4d1c-52aa-4f0e-9d53-1f6c7e8a9b0c',
  '0B9E4D1C-52AA-4F0E-9D53-1F6C7E8A9B0C',
  '0b9e4d1c52aa4f0e9d531f6c7e8a9b0c',
  '😀\0',
]);
/** Their events were erased, so only their ids are left. */
export const ERASED = visits(11, ['erased 1', 'erased 2']);
/** A load wrote these ids and then failed, so they are still free. */
export const UNPUBLISHED = visits(12, ['unpublished 1', 'unpublished 2']);
export const REPLACEMENT = {
  events: visits(13, ['replacement']),
  where: { user: { eq: 13 } },
  timestampFrom: 200_000,
  timestampTo: 200_010,
  key: 'replaced',
};
export const CALLS = ['a', 'b', 'a'].map((route) => ({ at: '2024-04-30T12:00:00Z', route, retries: 2 }));

export function loadCalls(engine) {
  const bytes = Buffer.from(CALLS.map((event) => `${JSON.stringify(event)}\n`).join(''));
  const inputs = [{ name: 'calls.jsonl', digest: hash('sha256', bytes), open: () => Readable.from([bytes]) }];
  return engine.loads.submit(engine.writer(engine.dataset('Call')), { inputs, options: {} }).outcome;
}
