// The sum of a measure, exact at any size for integers and decimals, and the number of events that have a value.
import type { MeasureReader } from '../../columnar/encoding/measure-column.js';
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import type { Measure } from '../../model/schema/dataset.js';
import { addExact, type Exact, roundingError } from '../../util/exact.js';
import { type Accumulator, measureIn, type ScannedBlock, withCells } from './accumulator.js';
import { addCounts, CountAccumulator } from './count.js';

const amounts = new Scratch(Float64Array);

export class SumAccumulator implements Accumulator {
  readonly #measure: Measure;
  #sums: Float64Array = new Float64Array(0);
  /** For a Float: what rounding dropped from each sum. */
  #residues: Float64Array = new Float64Array(0);
  /** The part of a cell's integer sum that a float could not hold exactly. */
  readonly #carries = new Map<number, Exact>();

  constructor(measure: Measure) {
    this.#measure = measure;
  }

  reserve(cells: number): void {
    this.#sums = withCells(this.#sums, cells);
    if (this.#measure.type === 'Float') this.#residues = withCells(this.#residues, cells);
  }

  add(source: ScannedBlock, vector: RowVector): void {
    const column = measureIn(source, this.#measure);
    if (!column) return;
    const terms = amounts.take(vector.length + 1);
    if (column.readSums(vector, terms)) this.#addIntegers(terms, vector);
    else if (this.#measure.type === 'Float') this.#addFloats(column, vector);
    else this.#addWideIntegers(column, vector);
  }

  addTerm(cell: number, term: Exact): void {
    const before = this.#sums[cell];
    const sum = before + Number(term);
    if (this.#measure.type === 'Float') this.#residues[cell] += roundingError(before, term as number, sum);
    else if (typeof term === 'bigint' || Math.abs(sum) > Number.MAX_SAFE_INTEGER) {
      this.#carry(cell, term);
      return;
    }
    this.#sums[cell] = sum;
  }

  sumAt(cell: number): Exact {
    if (this.#measure.type === 'Float') return this.#sums[cell] + this.#residues[cell];
    return this.#carries.size === 0 ? this.#sums[cell] : addExact(this.#sums[cell], this.#carries.get(cell) ?? 0);
  }

  /** For each cell in [start, end), the sum from `start` through it. */
  runningSums(start: number, end: number): Exact[] {
    const running: Exact[] = [];
    let [sum, residue] = [0, 0];
    for (let cell = start; cell < end; cell++) {
      if (this.#measure.type !== 'Float') {
        running.push(addExact(running.at(-1) ?? 0, this.sumAt(cell)));
        continue;
      }
      const next = sum + this.#sums[cell];
      residue += this.#residues[cell] + roundingError(sum, this.#sums[cell], next);
      sum = next;
      running.push(sum + residue);
    }
    return running;
  }

  #addIntegers(terms: Float64Array, { cells, length }: RowVector): void {
    const sums = this.#sums;
    for (let entry = 0; entry < length; entry++) {
      const cell = cells[entry];
      const sum = sums[cell] + terms[entry];
      if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) sums[cell] = sum;
      else this.#carry(cell, terms[entry]);
    }
  }

  #addWideIntegers(column: MeasureReader, vector: RowVector): void {
    for (let entry = 0; entry < vector.length; entry++)
      this.#carry(vector.cells[entry], column.wideSumIn(vector.starts[entry], vector.endOf(entry)));
  }

  #carry(cell: number, term: Exact): void {
    this.#carries.set(cell, addExact(addExact(this.#carries.get(cell) ?? 0, this.#sums[cell]), term));
    this.#sums[cell] = 0;
  }

  #addFloats(column: MeasureReader, vector: RowVector): void {
    for (let entry = 0; entry < vector.length; entry++) {
      const cell = vector.cells[entry];
      const end = vector.endOf(entry);
      let sum = this.#sums[cell];
      let residue = this.#residues[cell] + column.residueIn(vector.starts[entry], end);
      for (let row = vector.starts[entry]; row < end; row++) {
        const term = column.sumAt(row) as number;
        const next = sum + term;
        residue += roundingError(sum, term, next);
        sum = next;
      }
      this.#sums[cell] = sum;
      this.#residues[cell] = residue;
    }
  }
}

/** Counts the events that have a value, by which a mean divides. */
export class PresentAccumulator extends CountAccumulator {
  readonly #measure: Measure;

  constructor(measure: Measure) {
    super();
    this.#measure = measure;
  }

  override add(source: ScannedBlock, vector: RowVector): void {
    const column = measureIn(source, this.#measure);
    if (column) addCounts(this.counts, column.present, vector);
  }
}
