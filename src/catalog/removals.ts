// The time ranges from which events were removed, so that a file loaded before then is not taken to be still there.
import { encodeKey, prefixRange } from '../model/key-codec.js';
import type { TickRange } from '../model/time.js';
import type { Entry, Store } from '../store/store.js';
import { KEYS } from './keys.js';
import { decodeRecord, encodeRecord } from './records.js';

/** JSON has no infinity. */
export function storableRange({ from, to }: TickRange): TickRange {
  return { from: Math.max(from, Number.MIN_SAFE_INTEGER), to: Math.min(to, Number.MAX_SAFE_INTEGER) };
}

export function removalEntry(dataset: string, generation: number, range: TickRange): Entry {
  return [encodeKey([...KEYS.removals, dataset, generation]), encodeRecord(storableRange(range))];
}

export async function wasRemovedSince(
  store: Store,
  dataset: string,
  generation: number,
  range: TickRange,
): Promise<boolean> {
  const later = {
    start: encodeKey([...KEYS.removals, dataset, generation + 1]),
    end: prefixRange([...KEYS.removals, dataset]).end,
  };
  for await (const [, record] of store.scan(later)) {
    const { from, to } = decodeRecord<TickRange>(record, 'the record of a removal');
    if (from < range.to && range.from < to) return true;
  }
  return false;
}
