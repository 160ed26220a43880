// Looks values and codes up in a sorted dictionary. Answers come synchronously if the pages are in memory.
import { decodePage, PAGE_VALUES } from '../../columnar/encoding/dictionary-pages.js';
import { unknownOrdinal } from '../../columnar/encoding/dimension-column.js';
import type { ValueList } from '../../columnar/value-list.js';
import { decodeKey } from '../../model/values/key-codec.js';
import { compareValues, type Value } from '../../model/values/values.js';
import { partitionPoint } from '../../util/lists.js';
import { andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import type { DictionaryPages } from '../version/run.js';
import type { BlockCache, CachedList } from './block-cache.js';

/** A string's header and its place in an array. */
const VALUE_OVERHEAD_BYTES = 32;

export interface Dictionary {
  readonly size: number;
  /** The code of the first value that is at least `value`, or `size`. */
  lowerBound(value: Value): PromiseOrValue<number>;
  valueAt(code: number): PromiseOrValue<Value>;
}

function countBelow(values: ValueList | readonly Value[], value: Value): number {
  return partitionPoint(0, values.length, (index) => compareValues(values.at(index) as Value, value) < 0);
}

export function dictionaryInMemory(values: ValueList): Dictionary {
  return {
    size: values.length,
    lowerBound: (value) => countBelow(values, value),
    valueAt: (code) => values.at(code),
  };
}

interface Page {
  readonly values: readonly Value[];
  readonly memoryBytes: number;
}

function parsePage(bytes: Buffer, _number: number, subject: string): Page {
  const key = decodePage(bytes, subject);
  const values = decodeKey(key);
  return { values, memoryBytes: key.length + VALUE_OVERHEAD_BYTES * values.length };
}

class StoredDictionary implements Dictionary {
  readonly size: number;
  readonly #cache: BlockCache;
  readonly #pages: CachedList<Page>;

  constructor(cache: BlockCache, runId: string, pages: DictionaryPages) {
    this.size = pages.size;
    this.#cache = cache;
    this.#pages = cache.list(runId, pages, parsePage);
  }

  lowerBound(value: Value): PromiseOrValue<number> {
    if (this.size <= PAGE_VALUES) return this.#lowerBoundIn(1, value);
    return andThen(this.#cache.get(this.#pages, 0), ({ values }) =>
      this.#lowerBoundIn(Math.max(1, countBelow(values, value)), value),
    );
  }

  valueAt(code: number): PromiseOrValue<Value> {
    if (!(code >= 0 && code < this.size)) throw unknownOrdinal();
    const page = this.#cache.get(this.#pages, 1 + Math.floor(code / PAGE_VALUES));
    return andThen(page, ({ values }) => values[code % PAGE_VALUES]);
  }

  #lowerBoundIn(page: number, value: Value): PromiseOrValue<number> {
    return andThen(
      this.#cache.get(this.#pages, page),
      ({ values }) => (page - 1) * PAGE_VALUES + countBelow(values, value),
    );
  }
}

const opened = new WeakMap<DictionaryPages, Dictionary>();

/** Gives the same object each time, so that callers can keep what they know of its codes. */
export function openDictionary(cache: BlockCache, runId: string, pages: DictionaryPages): Dictionary {
  let dictionary = opened.get(pages);
  if (!dictionary) {
    dictionary = new StoredDictionary(cache, runId, pages);
    opened.set(pages, dictionary);
  }
  return dictionary;
}
