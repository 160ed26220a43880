// The partition key: (time chunk, [hash of the leading dimensions], leading dimensions, tick, other dimensions). A
// partition is a range of it. The tick follows the leading dimensions, so a hot value spreads over adjacent partitions.
// The other dimensions end the key, so a boundary can separate any two distinct rows. Hash partitioning cuts ranges in
// the same way, with the hash in the key. Kept events may agree in all of that, so their keys end with a hash of the id.
import { allocate } from '../columnar/arena.js';
import { hashIds } from '../columnar/id-table.js';
import { type DimensionColumn, dimensionOf, type Rows, valueAt } from '../columnar/rows.js';
import type { TimeChunk } from '../model/time/time.js';
import type { Tuple } from '../model/values/values.js';
import { mix } from '../util/random.js';
import { extendHashes } from './hash.js';
import { chunkColumn } from './time-chunk.js';

export interface PartitionKey {
  readonly timeChunk: TimeChunk;
  readonly tickMs: number;
  readonly isHashed: boolean;
  readonly leading: readonly string[];
  readonly rest: readonly string[];
  readonly keepsEvents: boolean;
}

/** How many of a key's values come before the tick. */
export function leadLength(key: PartitionKey): number {
  return 1 + Number(key.isHashed) + key.leading.length;
}

/** A sample is drawn without its ids, so it gets numbers that are spread as their hashes are. */
function idHashes({ kept, length }: Rows): Float64Array {
  const hashes = allocate(Float64Array, length);
  if (kept) hashes.set(hashIds(kept.ids).high);
  else for (let row = 0; row < length; row++) hashes[row] = mix(row);
  return hashes;
}

export function keyColumns(rows: Rows, key: PartitionKey): DimensionColumn[] {
  const leading = key.leading.map((name) => dimensionOf(rows, name));
  const columns = [{ ordinals: chunkColumn(rows.ticks, key.tickMs, key.timeChunk) }];
  if (key.isHashed) {
    const hashes = new Float64Array(rows.length);
    for (const column of leading) extendHashes(hashes, column);
    columns.push({ ordinals: hashes });
  }
  const rest = key.rest.map((name) => dimensionOf(rows, name));
  return [
    ...columns,
    ...leading,
    { ordinals: rows.ticks },
    ...rest,
    ...(key.keepsEvents ? [{ ordinals: idHashes(rows) }] : []),
  ];
}

export function keyAt(columns: readonly DimensionColumn[], row: number): Tuple {
  return columns.map((column) => valueAt(column, row));
}

/** The shortest prefix of `key` that is greater than `previous`, and at least `lengthMin` long. */
export function separator(previous: Tuple, key: Tuple, lengthMin: number): Tuple {
  return key.slice(0, Math.max(lengthMin, key.findIndex((value, index) => value !== previous[index]) + 1));
}
