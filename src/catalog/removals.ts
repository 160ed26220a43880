// The time ranges from which events were removed, so that a file loaded before then is not taken to be still there.
import { encodeKey, prefixRange } from '../model/key-codec.js';
import type { TickRange } from '../model/time.js';
import type { Entry, Store } from '../store/store.js';
import { KEYS } from './keys.js';
import { decodeRecord, encodeRecord } from './records.js';

export function removalEntry(dataset: string, version: number, range: TickRange): Entry {
  return [encodeKey([...KEYS.removals, dataset, version]), encodeRecord(range)];
}

export async function wasRemovedSince(
  store: Store,
  dataset: string,
  version: number,
  range: TickRange,
): Promise<boolean> {
  const later = {
    start: encodeKey([...KEYS.removals, dataset, version + 1]),
    end: prefixRange([...KEYS.removals, dataset]).end,
  };
  for await (const [, record] of store.scan(later)) {
    const { from, to } = decodeRecord<TickRange>(record, 'the record of a removal');
    if (from < range.to && range.from < to) return true;
  }
  return false;
}
