// Chooses splitters that cut several sorted sequences into common key ranges, from the first keys of their pieces.

import { compareTuples, type Tuple } from '../model/values/values.js';
import { partitionPoint, sumRows } from '../util/lists.js';
import { lowDiscrepancy } from '../util/random.js';
import type { KeyBounds } from './pruning.js';

/** Each range reads about one extra piece of every sequence. This many pieces per range keep that overhead small. */
const PIECES_PER_RANGE = 8;
const PIECE_ROWS_MIN = 64;

export interface Piece {
  readonly firstKey: Tuple;
  readonly rows: number;
}

/**
 * The start rows of the pieces of sequence `number`, which will be cut into about `ranges` ranges. Each sequence has a
 * different offset, so that the first keys of all pieces form an even sample.
 */
export function pieceStarts(rows: number, ranges: number, number: number): number[] {
  if (ranges <= 1) return [0];
  const pieceRows = Math.max(PIECE_ROWS_MIN, Math.ceil(rows / ranges / PIECES_PER_RANGE));
  const starts = [0];
  for (let start = 1 + Math.floor(pieceRows * lowDiscrepancy(number)); start < rows; start += pieceRows)
    starts.push(start);
  return starts;
}

/** Ascending splitters. Each is the key of an actual row and above the smallest key, so no range is empty. */
function chooseSplitters(sequences: readonly (readonly Piece[])[], ranges: number): Tuple[] {
  const samples = sequences.flatMap((pieces) => pieces.slice(1)).sort((a, b) => compareTuples(a.firstKey, b.firstKey));
  const rangeRows = sumRows(samples) / ranges;
  const edges = [sequences.map(([{ firstKey }]) => firstKey).sort(compareTuples)[0]];
  let passed = 0;
  for (const { firstKey, rows } of samples) {
    if (passed >= edges.length * rangeRows && compareTuples(firstKey, edges[edges.length - 1]) > 0)
      edges.push(firstKey);
    passed += rows;
  }
  return edges.slice(1);
}

/**
 * Up to `ranges` ranges of similar size, each with the pieces that may hold its rows. The keys of each sequence must be
 * strictly ascending.
 */
export function splitIntoRanges<Kind extends Piece>(
  sequences: readonly (readonly Kind[])[],
  ranges: number,
): (KeyBounds & { readonly pieces: Kind[] })[] {
  const edges = chooseSplitters(sequences, ranges);
  return [[], ...edges].map((lower, index) => {
    const upper: Tuple | undefined = edges[index];
    const pieces = sequences.flatMap((sequence) => {
      const order = (at: number, key: Tuple): number => compareTuples(sequence[at].firstKey, key);
      const start = partitionPoint(1, sequence.length, (at) => order(at, lower) <= 0) - 1;
      return sequence.slice(start, upper && partitionPoint(0, sequence.length, (at) => order(at, upper) < 0));
    });
    return { lower, upper, pieces };
  });
}
