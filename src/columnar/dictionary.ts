// Builds the sorted dictionary of a Long, String or ID dimension.
import { sortValues, type Value } from '../model/values/values.js';
import { type DimensionColumn, NULL_ORDINAL } from './rows.js';

/** Assigns codes to values in order of arrival, and renumbers them in sorted order at the end. */
export class DictionaryBuilder {
  readonly #codes = new Map<Value, number>();

  codeOf(value: Value): number {
    if (value === null) return NULL_ORDINAL;
    let code = this.#codes.get(value);
    if (code === undefined) {
      code = this.#codes.size;
      this.#codes.set(value, code);
    }
    return code;
  }

  /** Turns `codes` into ordinals, in place. */
  finish(codes: Float64Array): DimensionColumn {
    const dictionary = sortValues([...this.#codes.keys()]);
    const ordinalOfCode = new Uint32Array(dictionary.length);
    for (let ordinal = 0; ordinal < dictionary.length; ordinal++) {
      ordinalOfCode[this.#codes.get(dictionary[ordinal]) as number] = ordinal;
    }
    for (let row = 0; row < codes.length; row++) {
      if (codes[row] !== NULL_ORDINAL) codes[row] = ordinalOfCode[codes[row]];
    }
    return { ordinals: codes, dictionary };
  }
}
