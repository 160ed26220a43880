// The key that encrypts pinned tokens' cursors on servers that have no secret. Those of one store must share it.
import { randomBytes } from 'node:crypto';
import { encodeKey } from '../model/values/key-codec.js';
import type { Store } from '../store/store.js';
import { KEYS } from './keys.js';
import { decodeRecord, encodeRecord } from './records.js';

/** It is made on first use. */
export async function readCursorKey(store: Store): Promise<Buffer> {
  const key = encodeKey(KEYS.cursorKey);
  for (;;) {
    const [record] = await store.getMany([key]);
    if (record) return Buffer.from(decodeRecord<string>(record, 'the key of cursors'), 'base64');
    await store.commit({ expect: [[key, undefined]], put: [[key, encodeRecord(randomBytes(32).toString('base64'))]] });
  }
}
