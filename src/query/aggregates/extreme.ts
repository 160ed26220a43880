// The least or greatest value of a measure.
import type { RowVector } from '../../columnar/row-vector.js';
import type { Measure } from '../../model/schema/dataset.js';
import type { Exact } from '../../util/exact.js';
import { type Accumulator, measureIn, type ScannedBlock } from './accumulator.js';

export class ExtremeAccumulator implements Accumulator {
  readonly extremes: (Exact | null)[] = [];
  readonly #measure: Measure;
  readonly #isMin: boolean;

  constructor(which: 'min' | 'max', measure: Measure) {
    this.#measure = measure;
    this.#isMin = which === 'min';
  }

  reserve(cells: number): void {
    while (this.extremes.length < cells) this.extremes.push(null);
  }

  add(source: ScannedBlock, vector: RowVector): void {
    const column = measureIn(source, this.#measure);
    const { extremes } = this;
    for (let entry = 0; column && entry < vector.length; entry++) {
      const cell = vector.cells[entry];
      extremes[cell] = column.extremeIn(vector.starts[entry], vector.endOf(entry), this.#isMin, extremes[cell]);
    }
  }
}
