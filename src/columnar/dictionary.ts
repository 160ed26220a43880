// Builds the sorted dictionary of a Long, String or ID dimension.
import { encodedBytesMax, writeUtf8Value, writeValue } from '../model/values/key-codec.js';
import type { Value } from '../model/values/values.js';
import { allocate } from './arena.js';
import { type ByteStrings, ByteStringsBuilder, gatherStrings } from './byte-strings.js';
import { type DimensionColumn, NULL_ORDINAL } from './rows.js';
import { StringSorter } from './sort/string-sorter.js';
import { ValueList } from './value-list.js';

/** Sorts encoded values, which may repeat, into a dictionary, and gives each one's ordinal in it. */
export function sortValues(values: ByteStrings): { dictionary: ValueList; ordinals: Uint32Array } {
  const sorter = new StringSorter(values);
  const order = sorter.order();
  const ordinals = allocate(Uint32Array, order.length);
  let distinct = 0;
  for (let index = 0; index < order.length; index++) {
    const value = order[index];
    if (index === 0 || sorter.compare(order[distinct - 1], value) !== 0) order[distinct++] = value;
    ordinals[value] = distinct - 1;
  }
  return { dictionary: new ValueList(gatherStrings(values, order.subarray(0, distinct))), ordinals };
}

/** Writes the ordinal of each code to `target`, which may be `codes`. */
export function renumber(codes: Float64Array, ordinals: Uint32Array, target: Float64Array): void {
  for (let row = 0; row < codes.length; row++)
    target[row] = codes[row] === NULL_ORDINAL ? NULL_ORDINAL : ordinals[codes[row] | 0];
}

/** Assigns codes to values in order of arrival, and renumbers them in sorted order at the end. */
export class DictionaryBuilder {
  readonly #values = new ByteStringsBuilder(15, 256);
  readonly #codes = new Map<Value, number>();

  codeOf(value: Value): number {
    if (value === null) return NULL_ORDINAL;
    let code = this.#codes.get(value);
    if (code === undefined) {
      code = this.newCode(value);
      this.#codes.set(value, code);
    }
    return code;
  }

  /** Spares the look-up, for a caller that remembers codes itself. All codes of one value become the same ordinal. */
  newCode(value: Value): number {
    if (value === null) return NULL_ORDINAL;
    const values = this.#values;
    return values.close(writeValue(values.reserve(encodedBytesMax(value)), values.size, value));
  }

  /** `newCode` for the text whose valid UTF-8 is the bytes in [start, end). */
  newCodeOfUtf8(text: Uint8Array, start: number, end: number): number {
    const values = this.#values;
    return values.close(writeUtf8Value(values.reserve(2 + 2 * (end - start)), values.size, text, start, end));
  }

  /** Turns `codes` into ordinals, in place. */
  finish(codes: Float64Array): DimensionColumn {
    const { dictionary, ordinals } = sortValues(this.#values.finish());
    renumber(codes, ordinals, codes);
    return { ordinals: codes, dictionary };
  }
}
