// The exact number of different values of a dimension. Each cell has a sparse bitmap of the value ids that it has met.
import type { RowVector } from '../../columnar/row-vector.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { doubled, PairTable } from '../../util/pair-table.js';
import { type Accumulator, type ScannedBlock, withCells } from './accumulator.js';
import { NULL_ID } from './value-ids.js';

const DISTINCT_VALUES_MAX = 10_000_000;

export class DistinctAccumulator implements Accumulator {
  counts: Float64Array = new Float64Array(0);
  /** The sum of `counts`. */
  held = 0;
  /** Numbers the words by their cell and their position in its bitmap. */
  readonly #wordNumbers = new PairTable();
  #words = new Int32Array(16);

  reserve(cells: number): void {
    this.counts = withCells(this.counts, cells);
  }

  add(_source: ScannedBlock, { cells, length }: RowVector, valueIds: Int32Array): void {
    const wordsMax = this.#wordNumbers.size + length;
    if (this.#words.length < wordsMax) this.#words = doubled(this.#words, wordsMax);
    const { counts } = this;
    const words = this.#words;
    let added = 0;
    for (let entry = 0; entry < length; entry++) {
      const id = valueIds[entry];
      if (id === NULL_ID) continue;
      const word = this.#wordNumbers.numberOf(cells[entry], id >>> 5);
      // Without a branch, which would often be mispredicted.
      const isNew = (~words[word] >>> (id & 31)) & 1;
      words[word] |= 1 << (id & 31);
      counts[cells[entry]] += isNew;
      added += isNew;
    }
    this.held += added;
    if (this.held <= DISTINCT_VALUES_MAX) return;
    throw limitExceeded(
      `distinct met more than ${formatCount(DISTINCT_VALUES_MAX)} values over all its buckets and groups. Ask for fewer at a time.`,
    );
  }
}
