// Records what replacements and erasures removed, so that a repeated load can tell whether the events that it loaded
// earlier are still in the store.

import type { TickRange } from '../../model/time/time.js';
import { encodeKey, prefixRange } from '../../model/values/key-codec.js';
import type { Entry, Store } from '../../store/store.js';
import { KEYS } from '../keys.js';
import { decodeRecord, encodeRecord } from '../records.js';

/** Covers every row that was removed, and may cover more. */
export interface Removal extends TickRange {
  /**
   * The dimensions that the filter named, and a hash of their values in each removed row. The filter itself is not
   * kept, since it may hold what was erased. Without this, the whole range counts as removed.
   */
  readonly filtered?: { readonly dimensions: readonly string[]; readonly hashes: readonly number[] };
}

/** JSON has no infinity. */
export function storableRange({ from, to }: TickRange): TickRange {
  return { from: Math.max(from, Number.MIN_SAFE_INTEGER), to: Math.min(to, Number.MAX_SAFE_INTEGER) };
}

export function removalEntry(dataset: string, generation: number, removal: Removal): Entry {
  return [encodeKey([...KEYS.removals, dataset, generation]), encodeRecord({ ...removal, ...storableRange(removal) })];
}

/** The removals after `generation` that overlap `range`. */
export async function removalsSince(
  store: Store,
  dataset: string,
  generation: number,
  range: TickRange,
): Promise<Removal[]> {
  const later = {
    start: encodeKey([...KEYS.removals, dataset, generation + 1]),
    end: prefixRange([...KEYS.removals, dataset]).end,
  };
  const removals: Removal[] = [];
  for await (const [, record] of store.scan(later)) {
    const removal = decodeRecord<Removal>(record, 'the record of a removal');
    if (removal.from < range.to && range.from < removal.to) removals.push(removal);
  }
  return removals;
}
