// The exact number of different values of a dimension. Each cell has a bitmap of the value ids that it has met. The
// bitmaps are whole while they all fit in a few megabytes. After that, only the words that are in use are kept.
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { doubled, PairTable } from '../../util/pair-table.js';
import { type Accumulator, type ScannedBlock, withCells } from './accumulator.js';
import { NULL_ID } from './value-ids.js';

const DISTINCT_VALUES_MAX = 10_000_000;
const DENSE_WORDS_MAX = 2 ** 19;

const positionScratch = new Scratch(Int32Array);

/** A power of two that is more than any id's word. */
function wordsNeeded(ids: Int32Array, length: number): number {
  let bits = 0;
  for (let entry = 0; entry < length; entry++) bits |= ids[entry];
  return 2 ** (32 - Math.clz32(bits >>> 5));
}

export class DistinctAccumulator implements Accumulator {
  counts: Float64Array = new Float64Array(0);
  /** The sum of `counts`. */
  held = 0;
  #words = new Int32Array(0);
  /** While the bitmaps are whole: the length of each. */
  #cellWords = 1;
  /** Once they are not: numbers the words by their cell and their position in its bitmap. */
  #wordNumbers: PairTable | undefined;

  reserve(cells: number): void {
    this.counts = withCells(this.counts, cells);
  }

  add(_source: ScannedBlock, { cells, length }: RowVector, valueIds: Int32Array): void {
    if (!this.#wordNumbers) this.#makeRoom(Math.max(this.#cellWords, wordsNeeded(valueIds, length)));
    const positions = positionScratch.take(length);
    if (this.#wordNumbers) this.#findSparseWords(this.#wordNumbers, cells, valueIds, length, positions);
    else this.#findDenseWords(cells, valueIds, length, positions);
    this.#setBits(cells, valueIds, length, positions);
    if (this.held <= DISTINCT_VALUES_MAX) return;
    throw limitExceeded(
      `distinct met more than ${formatCount(DISTINCT_VALUES_MAX)} values over all its buckets and groups. Ask for fewer at a time.`,
    );
  }

  #makeRoom(cellWords: number): void {
    const wordsInAll = this.counts.length * cellWords;
    if (wordsInAll === this.#words.length) return;
    const [old, oldCellWords] = [this.#words, this.#cellWords];
    const numbers = wordsInAll > DENSE_WORDS_MAX ? new PairTable() : undefined;
    const words = new Int32Array(numbers ? old.length : wordsInAll);
    for (let at = 0; at < old.length; at++) {
      if (old[at] === 0) continue;
      const [cell, word] = [Math.floor(at / oldCellWords), at % oldCellWords];
      words[numbers ? numbers.numberOf(cell, word) : cell * cellWords + word] = old[at];
    }
    [this.#words, this.#cellWords, this.#wordNumbers] = [words, cellWords, numbers];
  }

  #findDenseWords(cells: Int32Array, ids: Int32Array, length: number, positions: Int32Array): void {
    const cellWords = this.#cellWords | 0;
    for (let entry = 0; entry < length; entry++)
      positions[entry] = Math.imul(cells[entry], cellWords) + (ids[entry] >> 5);
  }

  #findSparseWords(
    numbers: PairTable,
    cells: Int32Array,
    ids: Int32Array,
    length: number,
    positions: Int32Array,
  ): void {
    for (let entry = 0; entry < length; entry++) positions[entry] = numbers.numberOf(cells[entry], ids[entry] >> 5);
    if (this.#words.length < numbers.size) this.#words = doubled(this.#words, numbers.size);
  }

  #setBits(cells: Int32Array, ids: Int32Array, length: number, positions: Int32Array): void {
    const words = this.#words;
    for (let entry = 0; entry < length; ) {
      const cell = cells[entry];
      let added = 0;
      for (; entry < length && cells[entry] === cell; entry++) {
        const id = ids[entry];
        if (id === NULL_ID) continue;
        const word = words[positions[entry]];
        // Without a branch, which would often be mispredicted.
        added += (~word >>> (id & 31)) & 1;
        words[positions[entry]] = word | (1 << (id & 31));
      }
      this.counts[cell] += added;
      this.held += added;
    }
  }
}
