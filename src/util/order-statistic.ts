// Finds a list's nth smallest number in about one pass, as Floyd and Rivest do: a sample gives two close bounds, and only
// what lies between them is kept. The list is left as it is, so several searches of it can take turns.
import quickselect from 'quickselect';
import { ChunkPool, NumberChunks } from './number-chunks.js';
import type { Steps } from './scheduling/time-slicer.js';

/** A list up to this long is searched in one step. */
export const ONE_STEP_LENGTH_MAX = 16_384;
/** A shorter list is searched without a sample. */
const SAMPLED_LENGTH_MIN = 256;

const kept = new Float64Array(ONE_STEP_LENGTH_MAX + 1);
const smallSample = new Float64Array(48);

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

/** Two numbers that the wanted one very likely lies between. It fills `sample` from equal stretches of the list. */
function likelyBounds({ chunks, length }: NumberChunks, position: number, sample: Float64Array): [number, number] {
  const size = sample.length;
  for (let index = 0, chunk = 0, passed = 0; index < size; index++) {
    const at = Math.min(length - 1, Math.floor(((index + Math.random()) * length) / size));
    while (at >= passed + chunks[chunk].length) passed += chunks[chunk++].length;
    sample[index] = chunks[chunk][at - passed];
  }
  sample.sort();
  const share = position / length;
  // About three standard deviations of its position in the sample.
  const margin = 1 + 2.5 * Math.sqrt(size * share * (1 - share));
  return [sample[Math.floor(size * share - margin)] ?? -Infinity, sample[Math.ceil(size * share + margin)] ?? Infinity];
}

/** Searches only the numbers in [low, high]. Undefined if the wanted one is not among them. */
function nthWithin({ chunks }: NumberChunks, position: number, low: number, high: number): number | undefined {
  let [length, below] = [0, 0];
  for (const chunk of chunks) {
    for (let index = 0; index < chunk.length; index++) {
      const value = chunk[index];
      kept[length] = value;
      length = (length + (+(value >= low) & +(value <= high))) | 0;
      below = (below + +(value < low)) | 0;
    }
  }
  if (position < below || position >= below + length) return undefined;
  quickselect(kept as unknown as number[], position - below, 0, length - 1);
  return kept[position - below];
}

/** `nthSmallest` for a list of at most `ONE_STEP_LENGTH_MAX`. */
export function nthSmallestOfFew(values: NumberChunks, position: number): number {
  const likely =
    values.length < SAMPLED_LENGTH_MIN
      ? undefined
      : nthWithin(values, position, ...likelyBounds(values, position, smallSample));
  return likely ?? (nthWithin(values, position, -Infinity, Infinity) as number);
}

/** `position` counts from 0. The numbers must be finite. */
export function* nthSmallest(values: NumberChunks, position: number): Steps<number> {
  if (values.length <= ONE_STEP_LENGTH_MAX) return nthSmallestOfFew(values, position);
  let [low, high] = likelyBounds(values, position, new Float64Array(1024));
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
