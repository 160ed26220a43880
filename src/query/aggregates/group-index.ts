// Numbers the groups that a scan meets. A key is numbered one dimension at a time: the first by an array of value ids,
// and each later one by a hash table of the number so far and the next id.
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

  all(): Tuple[] {
    return Array.from({ length: this.size }, (_, group) => this.keyOf(group));
  }

  compare(a: number, b: number): number {
    for (const { values, ids } of this.#columns)
      if (ids[a] !== ids[b]) return compareValues(values[ids[a]], values[ids[b]]);
    return 0;
  }

  /** Adds the key that entry `entry` has in `valueIds`. */
  add(valueIds: readonly Int32Array[], entry: number): void {
    for (let position = 0; position < this.#columns.length; position++) {
      const column = this.#columns[position];
      if (column.ids.length === this.size) column.ids = doubled(column.ids);
      column.ids[this.size] = valueIds[position][entry];
    }
    this.size++;
  }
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

  /** Writes each entry's group to `groups`, adding those that are new. */
  number(valueIds: readonly Int32Array[], length: number, groups: Int32Array): void {
    this.#numberFirst(valueIds, length, groups);
    const last = this.#later.at(-1);
    if (!last) return;
    for (const [level, table] of this.#later.entries()) table.numberAll(groups, valueIds[level + 1], length);
    for (let entry = 0; this.keys.size < last.size; entry++)
      if (groups[entry] === this.keys.size) this.keys.add(valueIds, entry);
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

  #numberFirst(valueIds: readonly Int32Array[], length: number, groups: Int32Array): void {
    const first = this.#firstForAllIds();
    const ids = valueIds[0];
    for (let entry = 0; entry < length; entry++) {
      const known = first[ids[entry]];
      groups[entry] = (known === 0 ? this.#addFirst(valueIds, entry) : known) - 1;
    }
  }

  #addFirst(valueIds: readonly Int32Array[], entry: number): number {
    if (this.#later.length === 0) this.keys.add(valueIds, entry);
    this.#first[valueIds[0][entry]] = ++this.#firstCount;
    return this.#firstCount;
  }

  #firstForAllIds(): Int32Array {
    const { length } = this.#dimensions[0].values;
    if (this.#first.length < length) this.#first = doubled(this.#first, length);
    return this.#first;
  }
}
