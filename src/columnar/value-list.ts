// The values of an in-memory dictionary. They stay encoded as keys, whose bytes sort as the values do, and one is decoded
// only when it is asked for. A load passes each dictionary through several steps, and decodes almost nothing.
import { decodeKey, encodeKey, endOfValue } from '../model/values/key-codec.js';
import type { Value } from '../model/values/values.js';
import { allocate } from './arena.js';
import { type ByteStrings, bytesOf } from './byte-strings.js';

export class ValueList implements ByteStrings {
  readonly bytes: Uint8Array;
  readonly offsets: Uint32Array;
  readonly length: number;
  #decoded: (Value | undefined)[] | undefined;

  /** Each string must be one encoded value. */
  constructor({ bytes, offsets }: ByteStrings) {
    this.bytes = bytes;
    this.offsets = offsets;
    this.length = offsets.length - 1;
  }

  /** The values of an encoded tuple. It shares the key's memory. */
  static fromKey(key: Uint8Array): ValueList {
    let offsets = allocate(Uint32Array, 2 + (key.length >> 4));
    let length = 0;
    offsets[0] = 0;
    for (let end = 0; end < key.length; ) {
      end = endOfValue(key, end);
      if (++length === offsets.length) {
        const larger = allocate(Uint32Array, 2 * length);
        larger.set(offsets);
        offsets = larger;
      }
      offsets[length] = end;
    }
    return new ValueList({ bytes: key, offsets: offsets.subarray(0, length + 1) });
  }

  static of(values: readonly Value[]): ValueList {
    return ValueList.fromKey(encodeKey(values));
  }

  at(code: number): Value {
    this.#decoded ??= new Array(this.length);
    this.#decoded[code] ??= decodeKey(bytesOf(this, code, code + 1))[0];
    return this.#decoded[code] as Value;
  }

  toArray(): Value[] {
    return decodeKey(bytesOf(this));
  }
}

export const NO_VALUES = new ValueList({ bytes: new Uint8Array(0), offsets: new Uint32Array(1) });
