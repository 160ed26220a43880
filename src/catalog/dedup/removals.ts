// Records what replacements and erasures removed, so that a repeated load can tell whether the events that it loaded
// earlier are still in the store.

import type { Dataset } from '../../model/schema/dataset.js';
import type { TickRange } from '../../model/time/time.js';
import { encodeKey, prefixRange } from '../../model/values/key-codec.js';
import type { Entry, Store } from '../../store/store.js';
import { KEYS } from '../keys.js';
import { decodeRecord, encodeRecord } from '../records.js';
import { namesIn } from '../stored-names.js';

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

function renamed({ filtered, ...range }: Removal, rename: (name: string) => string): Removal {
  return { ...range, filtered: filtered && { ...filtered, dimensions: filtered.dimensions.map(rename) } };
}

export function removalEntry(dataset: Dataset, generation: number, removal: Removal): Entry {
  const record = { ...renamed(removal, namesIn(dataset).toStored), ...storableRange(removal) };
  return [encodeKey([...KEYS.removals, dataset.name, generation]), encodeRecord(record)];
}

/** The removals after `generation` that overlap `range`. */
export async function removalsSince(
  store: Store,
  dataset: Dataset,
  generation: number,
  range: TickRange,
): Promise<Removal[]> {
  const later = {
    start: encodeKey([...KEYS.removals, dataset.name, generation + 1]),
    end: prefixRange([...KEYS.removals, dataset.name]).end,
  };
  const removals: Removal[] = [];
  for await (const [, record] of store.scan(later)) {
    const removal = decodeRecord<Removal>(record, 'the record of a removal');
    if (removal.from < range.to && range.from < removal.to) removals.push(renamed(removal, namesIn(dataset).toCurrent));
  }
  return removals;
}
