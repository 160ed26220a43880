// The digest that tells a retry of a mutation from another mutation with the same key. It is stored, so it must not
// change: SHA-256 of the events' lines, sorted and joined by line feeds.
import { createHash } from 'node:crypto';
import { type Field, storedNameOf } from '../../model/schema/dataset.js';
import type { Value } from '../../model/values/values.js';
import { type Exact, formatScaled } from '../../util/exact.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';

const LINES_PER_STEP = 512;

function* merge(left: readonly string[], right: readonly string[]): Steps<string[]> {
  const merged: string[] = [];
  for (let [l, r] = [0, 0]; l < left.length || r < right.length; ) {
    merged.push(r === right.length || (l < left.length && left[l] <= right[r]) ? left[l++] : right[r++]);
    if (merged.length % LINES_PER_STEP === 0) yield;
  }
  return merged;
}

/** A merge sort, since the built-in one cannot be interrupted. */
function* sorted(lines: string[]): Steps<string[]> {
  if (lines.length <= LINES_PER_STEP) return lines.sort();
  const middle = lines.length >> 1;
  const left = yield* sorted(lines.slice(0, middle));
  yield;
  return yield* merge(left, yield* sorted(lines.slice(middle)));
}

/** A Decimal is in the units of its first scale, so that a retry still matches after that has grown. */
function textOf(value: Exact | string, { scale, firstScale }: Field): Exact | string {
  if (typeof value === 'string') return JSON.stringify(value);
  return firstScale === undefined ? value : formatScaled(value, scale - firstScale).replace(/\.?0*$/, '');
}

/** Equal for the same events in any order or notation. */
export class EventDigest {
  readonly #fields: readonly Field[];
  readonly #order: readonly number[];
  readonly #lines: string[] = [];

  constructor(fields: readonly Field[]) {
    this.#fields = fields;
    this.#order = fields
      .map((_, index) => index)
      .sort((a, b) => (storedNameOf(fields[a]) < storedNameOf(fields[b]) ? -1 : 1));
  }

  /** Nulls are omitted and fields sorted, so that a retry still matches after the dataset has gained a field. */
  add(values: readonly Value[]): void {
    const parts: string[] = [];
    for (const index of this.#order) {
      const value = values[index];
      if (value !== null) parts.push(`${storedNameOf(this.#fields[index])}=${textOf(value, this.#fields[index])},`);
    }
    // Joining gives one flat string, where appending would keep a tree of all its parts.
    this.#lines.push(parts.join(''));
  }

  *finish(): Steps<string> {
    const lines = yield* sorted(this.#lines);
    const hash = createHash('sha256');
    for (let start = 0; start < lines.length; start += LINES_PER_STEP) {
      if (start > 0) {
        hash.update('\n');
        yield;
      }
      hash.update(lines.slice(start, start + LINES_PER_STEP).join('\n'));
    }
    return hash.digest('base64');
  }
}
