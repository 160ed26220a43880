// Chooses the boundaries between partitions, from a weighted sample of their keys.

import { compareTuples, compareValues, type Tuple, type Value } from '../model/values/values.js';
import { partitionPoint } from '../util/lists.js';
import { separator } from './partition-key.js';
import type { Weighted } from './quantile-sketch.js';

export interface Sizing {
  readonly targetRows: number;
  readonly maxRows: number;
  /** A leading value with more rows than this is hot, and may be cut. All others stay whole. */
  readonly splitAbove: number;
  /** Ascending values of the first leading dimension, at which every chunk is cut. */
  readonly bounds: readonly Value[];
}

/** Partitions are planned to at most this share of `maxRows`, so that the sketch's error seldom forces another cut. */
const FILL_MAX = 0.95;

/**
 * The cuts that divide `count` sorted keys into at most `parts` of about equal weight. `rankAt` gives the total weight
 * before an index.
 */
export function evenCuts(
  count: number,
  keyAt: (index: number) => Tuple,
  rankAt: (index: number) => number,
  cut: { readonly parts: number; readonly leadLength: number; readonly splitAbove: number },
): { index: number; key: Tuple }[] {
  const cuts: { index: number; key: Tuple }[] = [];
  let done = 0;
  for (let parts = cut.parts; parts > 1; parts--) {
    const wanted = rankAt(done) + (rankAt(count) - rankAt(done)) / parts;
    const ideal = partitionPoint(done, count, (index) => rankAt(index + 1) <= wanted);
    const equalRangeOf = (prefix: Tuple): [number, number] => {
      const order = (index: number): number => compareTuples(keyAt(index).slice(0, prefix.length), prefix);
      return [
        partitionPoint(0, ideal, (index) => order(index) < 0),
        partitionPoint(ideal, count, (index) => order(index) <= 0),
      ];
    };
    const [leadStart, leadEnd] = equalRangeOf(keyAt(ideal).slice(0, cut.leadLength));
    const isHot = rankAt(leadEnd) - rankAt(leadStart) > cut.splitAbove;
    const [start, end] = isHot ? equalRangeOf(keyAt(ideal)) : [leadStart, leadEnd];
    const index = start > done && (end === count || wanted - rankAt(start) <= rankAt(end) - wanted) ? start : end;
    if (index === count) break;
    cuts.push({ index, key: separator(keyAt(index - 1), keyAt(index), cut.leadLength) });
    done = index;
  }
  return cuts;
}

/**
 * The ascending keys at which to cut, besides the start of each chunk and the declared bounds. `sample` is sorted, and
 * each of its keys begins with its chunk.
 */
export function chooseBoundaries(sample: readonly Weighted<Tuple>[], leadLength: number, sizing: Sizing): Tuple[] {
  const { targetRows, maxRows, splitAbove, bounds } = sizing;
  const ranks = [0];
  for (const { weight } of sample) ranks.push(ranks[ranks.length - 1] + weight);
  const declaredRange = (key: Tuple): number =>
    partitionPoint(0, bounds.length, (index) => compareValues(bounds[index], key[1]) <= 0);
  const boundaries: Tuple[] = [];
  for (let start = 0; start < sample.length; ) {
    const first = sample[start].item;
    const range = declaredRange(first);
    const end = partitionPoint(start, sample.length, (index) => {
      const key = sample[index].item;
      return key[0] === first[0] && declaredRange(key) === range;
    });
    const rows = ranks[end] - ranks[start];
    // A range between declared bounds is cut further only if it exceeds `maxRows`.
    const staysWhole = bounds.length > 0 && rows <= maxRows;
    const partsMin = rows <= maxRows ? 1 : Math.ceil(rows / (FILL_MAX * maxRows));
    const parts = staysWhole ? 1 : Math.max(Math.round(rows / targetRows), partsMin);
    const offset = start;
    const cuts = evenCuts(
      end - start,
      (index) => sample[offset + index].item,
      (index) => ranks[offset + index],
      { parts, leadLength, splitAbove: Math.min(splitAbove, maxRows) },
    );
    for (const { key } of cuts) boundaries.push(key);
    start = end;
  }
  return boundaries;
}
