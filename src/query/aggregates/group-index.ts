// Maps group keys to dense group numbers, which index the cells of accumulators.
import type { Tuple, Value } from '../../model/values/values.js';

/** Numbers distinct keys in the order in which they are added. */
export class GroupIndex {
  readonly keys: Tuple[] = [];
  readonly #width: number;
  readonly #numbers = new Map<Value, number>();

  constructor(width: number) {
    this.#width = width;
  }

  find(valueAt: (position: number) => Value): number | undefined {
    return this.#numbers.get(this.#identify(valueAt));
  }

  /** The key must be new. */
  add(valueAt: (position: number) => Value): number {
    // Allocate the exact size: V8 reserves 17 elements on the first `push`, and rankings keep millions of keys.
    const key = new Array<Value>(this.#width);
    for (let position = 0; position < this.#width; position++) key[position] = valueAt(position);
    this.#numbers.set(this.#identify(valueAt), this.keys.length);
    return this.keys.push(key) - 1;
  }

  #identify(valueAt: (position: number) => Value): Value {
    if (this.#width === 1) return valueAt(0);
    let text = '';
    for (let position = 0; position < this.#width; position++) {
      const value = valueAt(position);
      // The length prefix keeps different keys from joining into the same text.
      text += typeof value === 'string' ? `${value.length}:${value}` : `${value},`;
    }
    return text;
  }
}
