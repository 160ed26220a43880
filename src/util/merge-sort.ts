// A natural merge sort that can be interrupted. It is about one pass for a list made of a few sorted parts.
import type { Steps } from './scheduling/time-slicer.js';

const ITEMS_PER_STEP = 16_384;

function endOfSortedPart(items: Uint32Array, keys: Float64Array, start: number): number {
  let end = Math.min(start + 1, items.length);
  while (end < items.length && keys[items[end - 1]] <= keys[items[end]]) end++;
  return end;
}

/** Sorts positions in `keys` by the keys that they point to. */
export function* mergeSort(items: Uint32Array, keys: Float64Array): Steps<void> {
  while (endOfSortedPart(items, keys, 0) < items.length) {
    const from = items.slice();
    for (let start = 0, end = 0; start < from.length; start = end) {
      const middle = endOfSortedPart(from, keys, start);
      end = endOfSortedPart(from, keys, middle);
      for (let at = start, left = start, right = middle; at < end; at++) {
        const takesLeft = right === end || (left < middle && keys[from[left]] <= keys[from[right]]);
        items[at] = takesLeft ? from[left++] : from[right++];
        if ((at + 1) % ITEMS_PER_STEP === 0) yield;
      }
    }
  }
}
