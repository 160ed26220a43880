// Numbers the groups that a scan meets. A key is numbered one dimension at a time: the first by an array of value ids,
// and each later one by a hash table of the number so far and the next id.
import { Scratch } from '../../columnar/row-vector.js';
import { compareValues, type Tuple, type Value } from '../../model/values/values.js';
import { doubled, PairTable } from '../../util/pair-table.js';
import type { ValueIds } from './value-ids.js';

/** The keys of groups, by their numbers. Keys are put together only when they are asked for. */
export class GroupKeys {
  size = 0;
  /** For each dimension, its values by id, and each group's id. */
  readonly #columns: { readonly values: readonly Value[]; ids: Int32Array }[];

  constructor(dimensions: readonly ValueIds[]) {
    this.#columns = dimensions.map(({ values }) => ({ values, ids: new Int32Array(16) }));
  }

  keyOf(group: number): Tuple {
    return this.#columns.map(({ values, ids }) => values[ids[group]]);
  }

  /** Each group's value id in one dimension. */
  idsOf(position: number): Int32Array {
    return this.#columns[position].ids;
  }

  firstValueOf(group: number): Value {
    const { values, ids } = this.#columns[0];
    return values[ids[group]];
  }

  all(): Tuple[] {
    return Array.from({ length: this.size }, (_, group) => this.keyOf(group));
  }

  compare(a: number, b: number): number {
    for (const { values, ids } of this.#columns)
      if (ids[a] !== ids[b]) return compareValues(values[ids[a]], values[ids[b]]);
    return 0;
  }

  /** Adds the keys that the first `count` of `entries` have in `valueIds`. */
  add(valueIds: readonly Int32Array[], entries: Int32Array, count: number): void {
    const { size } = this;
    for (let position = 0; position < this.#columns.length; position++) {
      const column = this.#columns[position];
      if (column.ids.length < size + count) column.ids = doubled(column.ids, size + count);
      const { ids } = column;
      const from = valueIds[position];
      for (let index = 0; index < count; index++) ids[size + index] = from[entries[index]];
    }
    this.size += count;
  }
}

const newEntries = new Scratch(Int32Array);

/** Numbers ids from `count` on, as they come, and gives the new count. `firstEntries` gets where each new one came. */
function numberIds(
  ids: Int32Array,
  length: number,
  numbersPlusOne: Int32Array,
  count: number,
  groups: Int32Array,
  firstEntries: Int32Array,
): number {
  let added = 0;
  for (let entry = 0; entry < length; entry++) {
    const id = ids[entry];
    let known = numbersPlusOne[id];
    if (known === 0) {
      firstEntries[added++] = entry;
      known = (count + added) | 0;
      numbersPlusOne[id] = known;
    }
    groups[entry] = known - 1;
  }
  return count + added;
}

export class GroupIndex {
  readonly keys: GroupKeys;
  readonly #dimensions: readonly ValueIds[];
  readonly #later: readonly PairTable[];
  /** For each id of the first dimension, one more than its number. */
  #first = new Int32Array(0);
  #firstCount = 0;

  /** With `listed`, those are the groups, in that order. */
  constructor(dimensions: readonly ValueIds[], listed?: readonly Tuple[]) {
    this.keys = new GroupKeys(dimensions);
    this.#dimensions = dimensions;
    this.#later = dimensions.slice(1).map(() => new PairTable());
    if (!listed) return;
    const valueIds = dimensions.map((ids, position) => {
      const column = new Int32Array(listed.length);
      for (let group = 0; group < listed.length; group++) column[group] = ids.idOf(listed[group][position]);
      return column;
    });
    this.number(valueIds, listed.length, new Int32Array(listed.length));
  }

  get bytes(): number {
    const keyBytes = Int32Array.BYTES_PER_ELEMENT * this.#dimensions.length * this.keys.size;
    return this.#later.reduce((sum, { bytes }) => sum + bytes, this.#first.byteLength + keyBytes);
  }

  /** Writes each entry's group to `groups`, adding those that are new. */
  number(valueIds: readonly Int32Array[], length: number, groups: Int32Array): void {
    this.#numberFirst(valueIds, length, groups);
    const last = this.#later.at(-1);
    if (!last) return;
    for (const [level, table] of this.#later.entries()) table.numberAll(groups, valueIds[level + 1], length);
    const entries = newEntries.take(length);
    let added = 0;
    for (let entry = 0; this.keys.size + added < last.size; entry++)
      if (groups[entry] === this.keys.size + added) entries[added++] = entry;
    this.keys.add(valueIds, entries, added);
  }

  /** As `number`, but a key that is no group gets -1. */
  find(valueIds: readonly Int32Array[], length: number, groups: Int32Array): void {
    const first = this.#firstForAllIds();
    const firstIds = valueIds[0];
    for (let entry = 0; entry < length; entry++) groups[entry] = first[firstIds[entry]] - 1;
    for (const [level, table] of this.#later.entries()) {
      const ids = valueIds[level + 1];
      for (let entry = 0; entry < length; entry++) groups[entry] = table.find(groups[entry], ids[entry]);
    }
  }

  /** For each of `others`, the group that it lies in, or -1. `positions` say where it has this index's dimensions. */
  findAll(others: GroupKeys, positions: readonly number[]): Int32Array<ArrayBuffer> {
    const groups = new Int32Array(others.size);
    this.find(
      positions.map((position) => others.idsOf(position)),
      others.size,
      groups,
    );
    return groups;
  }

  #numberFirst(valueIds: readonly Int32Array[], length: number, groups: Int32Array): void {
    const first = this.#firstForAllIds();
    const ids = valueIds[0];
    const known = this.#firstCount;
    this.#firstCount = numberIds(ids, length, first, known, groups, newEntries.take(length));
    if (this.#later.length === 0) this.keys.add(valueIds, newEntries.take(length), this.#firstCount - known);
  }

  #firstForAllIds(): Int32Array {
    const { length } = this.#dimensions[0].values;
    if (this.#first.length < length) this.#first = doubled(this.#first, length);
    return this.#first;
  }
}
