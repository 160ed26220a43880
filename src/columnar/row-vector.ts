// The part of one block that a scan has selected. Columns are read, and aggregates updated, a whole vector at a time.

const ROW_NUMBERS = Int32Array.from({ length: 4096 }, (_, row) => row);
/** For fewer rows, a loop is faster than a copy. */
const FILLED_ROWS_MIN = 128;

/** Entry `i` is the rows in [starts[i], ends[i]), and belongs to the result's cell `cells[i]`. */
export class RowVector {
  starts = new Int32Array(0);
  /** Not filled in if `areRows`. */
  ends = new Int32Array(0);
  cells = new Int32Array(0);
  length = 0;
  /** Whether each entry is a single row. */
  areRows = false;

  /** Empties it, and makes room for as many entries as the block has rows. */
  reset(blockRows: number, areRows: boolean): void {
    if (this.starts.length < blockRows) {
      this.starts = new Int32Array(blockRows);
      this.ends = new Int32Array(blockRows);
      this.cells = new Int32Array(blockRows);
    }
    this.length = 0;
    this.areRows = areRows;
  }

  /** Whether the entries are consecutive rows, which can be unpacked in one sweep. */
  get isDense(): boolean {
    return this.areRows && this.length > 0 && this.starts[this.length - 1] - this.starts[0] === this.length - 1;
  }

  endOf(entry: number): number {
    return this.areRows ? this.starts[entry] + 1 : this.ends[entry];
  }

  /** Rows must be added in rising order. */
  add(start: number, end: number, cell: number): void {
    const { starts, cells } = this;
    let { length } = this;
    if (this.areRows) {
      if (end - start >= FILLED_ROWS_MIN && end <= ROW_NUMBERS.length) {
        starts.set(ROW_NUMBERS.subarray(start, end), length);
        cells.fill(cell, length, length + end - start);
        length += end - start;
      } else {
        for (let row = start; row < end; row++) {
          starts[length] = row;
          cells[length++] = cell;
        }
      }
    } else {
      starts[length] = start;
      this.ends[length] = end;
      cells[length++] = cell;
    }
    this.length = length;
  }

  addAll(starts: Int32Array, ends: Int32Array, cell: number): void {
    if (this.areRows) {
      for (let range = 0; range < starts.length; range++) this.add(starts[range], ends[range], cell);
      return;
    }
    this.starts.set(starts, this.length);
    this.ends.set(ends, this.length);
    this.cells.fill(cell, this.length, this.length + starts.length);
    this.length += starts.length;
  }

  /** Keeps the entries whose number is in [from, to). They must be single rows. */
  keepWithin(numbers: Float64Array, from: number, to: number): void {
    const { starts, cells, length } = this;
    let kept = 0;
    for (let entry = 0; entry < length; entry++) {
      starts[kept] = starts[entry];
      cells[kept] = cells[entry];
      kept = (kept + (+(numbers[entry] >= from) & +(numbers[entry] < to))) | 0;
    }
    this.length = kept;
  }

  /** Keeps the entries whose flag is 1. */
  keep(flags: Uint8Array): void {
    const { starts, ends, cells, length } = this;
    let kept = 0;
    if (!this.areRows) {
      for (let entry = 0; entry < length; entry++) if (flags[entry] === 1) ends[kept++] = ends[entry];
      kept = 0;
    }
    // Without a branch, which a selective filter would often mispredict.
    for (let entry = 0; entry < length; entry++) {
      starts[kept] = starts[entry];
      cells[kept] = cells[entry];
      kept += flags[entry];
    }
    this.length = kept;
  }
}

/** An array that is reused from one vector to the next. Its contents are valid until the next call of `take`. */
export class Scratch<Numbers extends { readonly length: number }> {
  readonly #Type: new (
    length: number,
  ) => Numbers;
  #numbers: Numbers;

  constructor(Type: new (length: number) => Numbers) {
    this.#Type = Type;
    this.#numbers = new Type(0);
  }

  /** At least `length` long. */
  take(length: number): Numbers {
    if (this.#numbers.length < length) this.#numbers = new this.#Type(2 * length);
    return this.#numbers;
  }
}
