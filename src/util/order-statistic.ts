// Finds a list's nth smallest number in about one pass, as Floyd and Rivest do: a sample gives two close bounds, and only
// what lies between them is kept. The list is left as it is, so several searches of it can take turns.
import quickselect from 'quickselect';
import { ChunkPool, NumberChunks } from './number-chunks.js';
import type { Steps } from './scheduling/time-slicer.js';

/** A list up to this long is searched in one step. */
export const ONE_STEP_LENGTH_MAX = 16_384;
const SAMPLE_SIZE = 1024;
/** Three standard deviations of the median's position in the sample. */
const SAMPLE_MARGIN = 48;

const copy = new Float64Array(ONE_STEP_LENGTH_MAX);

interface Parts {
  below: number;
  atLow: number;
  readonly between: NumberChunks;
  atHigh: number;
}

function addToParts(parts: Parts, values: Float64Array, low: number, high: number): void {
  let below = 0;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    // Which side most values fall on is unpredictable, so only the rare case is a branch.
    below += +(value < low);
    if ((+(value >= low) & +(value <= high)) === 0) continue;
    if (value === low) parts.atLow++;
    else if (value === high) parts.atHigh++;
    else parts.between.push(value);
  }
  parts.below += below;
}

/** One number from each of equal stretches of the list, sorted. */
function sampleOf({ chunks, length }: NumberChunks): Float64Array {
  const sample = new Float64Array(SAMPLE_SIZE);
  for (let index = 0, chunk = 0, passed = 0; index < SAMPLE_SIZE; index++) {
    const position = Math.min(length - 1, Math.floor(((index + Math.random()) * length) / SAMPLE_SIZE));
    while (position >= passed + chunks[chunk].length) passed += chunks[chunk++].length;
    sample[index] = chunks[chunk][position - passed];
  }
  return sample.sort();
}

/** `nthSmallest` for a list of at most `ONE_STEP_LENGTH_MAX`. */
export function nthSmallestOfFew(values: NumberChunks, position: number): number {
  let length = 0;
  for (const chunk of values.chunks) {
    copy.set(chunk, length);
    length += chunk.length;
  }
  quickselect(copy as unknown as number[], position, 0, length - 1);
  return copy[position];
}

/** `position` counts from 0. The numbers must be finite. */
export function* nthSmallest(values: NumberChunks, position: number): Steps<number> {
  if (values.length <= ONE_STEP_LENGTH_MAX) return nthSmallestOfFew(values, position);
  const sample = sampleOf(values);
  const middle = Math.floor((SAMPLE_SIZE * position) / values.length);
  let [low, high] = [sample[middle - SAMPLE_MARGIN] ?? -Infinity, sample[middle + SAMPLE_MARGIN] ?? Infinity];
  for (;;) {
    const parts: Parts = { below: 0, atLow: 0, between: new NumberChunks(new ChunkPool()), atHigh: 0 };
    for (const chunk of values.chunks) {
      addToParts(parts, chunk, low, high);
      yield;
    }
    const inBetween = position - parts.below - parts.atLow;
    if (position < parts.below) [low, high] = [-Infinity, low];
    else if (inBetween < 0) return low;
    else if (inBetween < parts.between.length) return yield* nthSmallest(parts.between, inBetween);
    else if (inBetween < parts.between.length + parts.atHigh) return high;
    else [low, high] = [high, Infinity];
  }
}
