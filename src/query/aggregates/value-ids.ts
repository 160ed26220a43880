// Numbers the values of a dimension across all dictionaries, so that rows from any segment are grouped by small
// integers. What a dictionary's codes stand for is remembered between queries, so a warm query handles no text.
import type { Dictionary } from '../../catalog/blocks/dictionary.js';
import { type DimensionReader, unknownOrdinal } from '../../columnar/encoding/dimension-column.js';
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import { NULL_ORDINAL } from '../../columnar/rows.js';
import type { DimensionSpec } from '../../model/schema/layout.js';
import type { Value } from '../../model/values/values.js';
import { PairTable } from '../../util/pair-table.js';

export const NULL_ID = 0;
const UNKNOWN_ID = 0;
/** Past this, all ids are given up once the scans that use them have ended. */
const CACHE_BYTES_MAX = 48 * 2 ** 20;
/** A value's share of a hash table and an array, and a string's header. */
const VALUE_BYTES = 80;

const ordinalScratch = new Scratch(Float64Array);

/** Replaces codes with their ids. False if some code's id is not known. */
function lookUp(codes: Int32Array, length: number, known: Int32Array): boolean {
  const size = known.length | 0;
  for (let entry = 0; entry < length; entry++) {
    const code = codes[entry];
    const id = code >= 0 && code < size ? known[code] : UNKNOWN_ID;
    if (id === UNKNOWN_ID) return false;
    codes[entry] = id;
  }
  return true;
}

export class ValueIds {
  /** By id. */
  readonly values: Value[] = [null];
  /** The memory that `values` and their ids take. */
  bytes = 0;
  readonly #budget: { usedBytes: number };
  readonly #integerNumbers = new PairTable();
  readonly #integerIds: number[] = [];
  readonly #otherIds = new Map<Value, number>();
  readonly #idsOfCodes = new WeakMap<Dictionary, Int32Array>();

  constructor(budget: { usedBytes: number }) {
    this.#budget = budget;
  }

  idOf(value: Value): number {
    if (value === null) return NULL_ID;
    // A Long that was widened from an Int comes both with and without a dictionary.
    if (typeof value === 'number' && (value | 0) === value) return this.#idOfInteger(value);
    let id = this.#otherIds.get(value);
    if (id === undefined) {
      id = this.#add(value);
      this.#otherIds.set(value, id);
    }
    return id;
  }

  /** Writes the id of each entry's value to `ids`. If a dictionary page must be read first, call it again after the promise. */
  read(
    column: DimensionReader,
    dictionary: Dictionary | undefined,
    vector: RowVector,
    ids: Int32Array,
  ): Promise<unknown> | undefined {
    const { length } = vector;
    if (dictionary && !column.mayHaveNull) {
      column.readCodes(vector, ids);
      if (lookUp(ids, length, this.#knownIdsOf(dictionary))) return undefined;
    }
    const ordinals = ordinalScratch.take(length);
    column.read(vector, ordinals);
    if (dictionary) return this.#readCodes(ordinals, length, dictionary, ids);
    for (let entry = 0; entry < length; entry++)
      ids[entry] = ordinals[entry] === NULL_ORDINAL ? NULL_ID : this.#idOfInteger(ordinals[entry]);
    return undefined;
  }

  #readCodes(
    codes: Float64Array,
    length: number,
    dictionary: Dictionary,
    ids: Int32Array,
  ): Promise<unknown> | undefined {
    const known = this.#knownIdsOf(dictionary);
    const learning: Promise<unknown>[] = [];
    for (let entry = 0; entry < length; entry++) {
      const code = codes[entry] | 0;
      if (codes[entry] === NULL_ORDINAL) ids[entry] = NULL_ID;
      else if (code < 0 || code >= known.length) throw unknownOrdinal();
      else ids[entry] = known[code] === UNKNOWN_ID ? this.#learn(dictionary, code, known, learning) : known[code];
    }
    return learning.length > 0 ? Promise.all(learning) : undefined;
  }

  #learn(dictionary: Dictionary, code: number, known: Int32Array, learning: Promise<unknown>[]): number {
    const remember = (value: Value): void => {
      known[code] = this.idOf(value);
    };
    const value = dictionary.valueAt(code);
    if (value instanceof Promise) learning.push(value.then(remember));
    else remember(value);
    return known[code];
  }

  #knownIdsOf(dictionary: Dictionary): Int32Array {
    let known = this.#idsOfCodes.get(dictionary);
    if (!known) {
      known = new Int32Array(dictionary.size);
      this.#idsOfCodes.set(dictionary, known);
      this.#budget.usedBytes += known.byteLength;
    }
    return known;
  }

  #idOfInteger(value: number): number {
    const number = this.#integerNumbers.numberOf(0, value | 0);
    if (number === this.#integerIds.length) this.#integerIds.push(this.#add(value | 0));
    return this.#integerIds[number];
  }

  #add(value: Value): number {
    const bytes = VALUE_BYTES + (typeof value === 'string' ? value.length : 0);
    this.bytes += bytes;
    this.#budget.usedBytes += bytes;
    return this.values.push(value) - 1;
  }
}

/** The ids of every dimension that has been grouped by. A scan keeps using those that it began with. */
export class ValueIdCache {
  #budget = { usedBytes: 0 };
  #ofDimension = new Map<DimensionSpec, ValueIds>();

  /** `dimension` must be the dataset's own object. */
  of(dimension: DimensionSpec): ValueIds {
    const ids = this.#ofDimension.get(dimension) ?? new ValueIds(this.#budget);
    this.#ofDimension.set(dimension, ids);
    return ids;
  }

  trim(): void {
    if (this.#budget.usedBytes > CACHE_BYTES_MAX) this.clear();
  }

  clear(): void {
    this.#budget = { usedBytes: 0 };
    this.#ofDimension = new Map();
  }
}
