// Sorts and rolls up a batch of rows into the order of each index.
import { allocate } from '../arena.js';
import { isPackable } from '../encoding/packed-writer.js';
import { isOnes, ones } from '../ones.js';
import { gatherKept, mapColumns, mapMeasure } from '../row-operations.js';
import { type Amounts, type DimensionColumn, dimensionOf, type MeasureColumn, type Rows } from '../rows.js';
import { type PackedField, PackedRows } from './packed-rows.js';
import { sizeGroups, sumGroups, summariseGroups } from './roll-up.js';

/**
 * How many intermediate sorts to cache, so that orders with a common suffix share work. Each costs a copy of the rows.
 */
const CACHED_ORDERS_MAX = 2;

/** Sorted, rolled-up rows that stay bit-packed until `slice` unpacks them. */
export interface SortedRows {
  readonly length: number;
  /** The size of their event ids, if they have any. */
  readonly idBytes: number;
  slice(start?: number, end?: number): Rows;
}

function shifted(positions: Uint32Array, shift: number): Uint32Array {
  const moved = allocate(Uint32Array, positions.length);
  for (let index = 0; index < positions.length; index++) moved[index] = positions[index] + shift;
  return moved;
}

function rowNumbersOf({ length }: Rows): Float64Array {
  const numbers = allocate(Float64Array, length);
  for (let row = 0; row < length; row++) numbers[row] = row;
  return numbers;
}

function everyRow(length: number): Uint32Array {
  const edges = allocate(Uint32Array, length + 1);
  for (let row = 0; row <= length; row++) edges[row] = row;
  return edges;
}

/** The arrays of a measure that can be packed and sorted with their rows. The rest are fetched later by row number. */
function packableParts({ present, sums, residues, mins, maxes }: MeasureColumn): Float64Array[] {
  return residues ? [present] : [...new Set([present, sums, mins, maxes])].filter(isPackable);
}

/** Sorts and rolls up one batch in any number of orders. */
export class RowSorter {
  readonly #rows: Rows;
  readonly #dimensions: ReadonlyMap<string, DimensionColumn>;
  readonly #packed: PackedRows;
  readonly #fields: ReadonlyMap<Amounts, PackedField>;
  readonly #rowNumbers: Float64Array | undefined;
  readonly #cachedOrders = new Map<string, Int32Array>();

  /**
   * Results can include the dimensions in `names`, and be sorted by those, the ticks, and the integer columns `keys`.
   */
  constructor(rows: Rows, names: readonly string[], keys: readonly Float64Array[] = []) {
    this.#rows = rows;
    this.#dimensions = new Map(names.map((name) => [name, dimensionOf(rows, name)]));
    const measures = [...rows.measures.values()];
    const carried = new Set<Amounts>(measures.flatMap(packableParts));
    const carriesAll = measures.every(
      ({ sums, residues, mins, maxes }) => !residues && [sums, mins, maxes].every((part) => carried.has(part)),
    );
    this.#rowNumbers = carriesAll && !rows.kept ? undefined : rowNumbersOf(rows);
    const ordinals = [...this.#dimensions.values()].map((column) => column.ordinals);
    const columns = [
      ...new Set([rows.ticks, ...ordinals, ...keys, rows.counts, ...carried, this.#rowNumbers ?? rows.ticks]),
    ] as Float64Array[];
    this.#packed = new PackedRows(rows.length, columns);
    this.#fields = new Map(columns.map((column, index) => [column, this.#packed.fields[index]]));
  }

  /** The rows of an index: sorted by the dimensions in `on`, then by time, and rolled up. They have `carries` too. */
  index(on: readonly string[], carries: readonly string[] = []): SortedRows {
    return this.rollUp(this.#indexOrder(on, carries), [...on, ...carries]);
  }

  /** In the order of `index`, but kept events stay apart, with their ids. */
  events(on: readonly string[], carries: readonly string[]): SortedRows {
    return this.sort(this.#indexOrder(on, carries), [...on, ...carries]);
  }

  /** Sorts by `order`, and merges the rows that are equal in it. It must include the ticks and the named dimensions. */
  rollUp(order: readonly Float64Array[], names: readonly string[]): SortedRows {
    const fields = order.map((column) => this.#field(column));
    const words = this.#sorted(fields);
    const starts = this.#packed.equalRanges(words, fields);
    const length = starts.length - 1;
    const slice = (start = 0, end = length): Rows => this.#unpack(words, starts.subarray(start, end + 1), names);
    return { length, idBytes: 0, slice };
  }

  /** As `rollUp`, except that kept events stay apart, with their ids. */
  sort(order: readonly Float64Array[], names: readonly string[]): SortedRows {
    const { kept, length } = this.#rows;
    if (!kept) return this.rollUp(order, names);
    const words = this.#sorted(order.map((column) => this.#field(column)));
    const edges = everyRow(length);
    const slice = (start = 0, end = length): Rows => {
      const sliced = this.#packed.slice(words, start, end);
      const rowNumbers = this.#packed.unpack(sliced, this.#field(this.#rowNumbers as Float64Array));
      const positions = allocate(Uint32Array, end - start);
      positions.set(rowNumbers);
      return { ...this.#unpack(words, edges.subarray(start, end + 1), names), kept: gatherKept(kept, positions) };
    };
    return { length, idBytes: kept.ids.offsets[length] - kept.ids.offsets[0], slice };
  }

  #indexOrder(on: readonly string[], carries: readonly string[]): Float64Array[] {
    const ordinalsOf = (name: string): Float64Array => this.#dimension(name).ordinals;
    return [...on.map(ordinalsOf), this.#rows.ticks, ...carries.map(ordinalsOf)];
  }

  /** Unpacks one rolled-up row for each range of packed rows between adjacent `rangeEdges`. */
  #unpack(allWords: Int32Array, rangeEdges: Uint32Array, names: readonly string[]): Rows {
    const packed = this.#packed;
    const length = rangeEdges.length - 1;
    const first = rangeEdges[0];
    const words = packed.slice(allWords, first, rangeEdges[length]);
    // Without equal rows there is nothing to merge.
    const starts = rangeEdges[length] - first === length ? undefined : shifted(rangeEdges, -first);
    const keysOf = (column: Float64Array): Float64Array =>
      packed.unpack(words, this.#field(column), starts?.subarray(0, length));
    let rowNumbers: Float64Array | undefined;
    const inOrder = (amounts: Amounts): Amounts => {
      if (isOnes(amounts)) return ones(rangeEdges[length] - first);
      const field = this.#fields.get(amounts);
      if (field) return packed.unpack(words, field);
      rowNumbers ??= packed.unpack(words, this.#field(this.#rowNumbers as Float64Array));
      const rows = rowNumbers;
      return Array.isArray(amounts) ? Array.from(rows, (row) => amounts[row]) : rows.map((row) => amounts[row]);
    };
    const countField = this.#field(this.#rows.counts);
    const areSingle = countField.base === 1 && countField.slices.length === 0;
    const singles = (): Float64Array => (starts ? sizeGroups(rangeEdges) : ones(length));
    const counts = areSingle ? singles() : packed.unpack(words, countField);
    const dimensions = names.map((name): [string, DimensionColumn] => {
      const { ordinals, dictionary } = this.#dimension(name);
      return [name, { ordinals: keysOf(ordinals), dictionary }];
    });
    return {
      length,
      ticks: keysOf(this.#rows.ticks),
      counts: starts && !areSingle ? sumGroups(counts, starts) : counts,
      dimensions: new Map(dimensions),
      measures: mapColumns(this.#rows.measures, (column) => {
        const sorted = mapMeasure(column, inOrder);
        return starts ? summariseGroups(sorted, starts) : sorted;
      }),
    };
  }

  #dimension(name: string): DimensionColumn {
    return this.#dimensions.get(name) as DimensionColumn;
  }

  #field(column: Amounts): PackedField {
    return this.#fields.get(column) as PackedField;
  }

  /** Sorts by the time and what follows it at once, and then by each earlier field, so that indexes share the steps. */
  #sorted(fields: readonly PackedField[]): Int32Array {
    const name = fields.map((field) => `${this.#packed.fields.indexOf(field)},`).join('');
    // An order that goes on to further fields serves too.
    for (const [cached, words] of this.#cachedOrders) if (cached.startsWith(name)) return words;
    const words =
      fields[0] === this.#field(this.#rows.ticks)
        ? (this.#packed.sortSparse(fields) ?? this.#packed.sort(this.#packed.words, fields))
        : this.#packed.sort(this.#sorted(fields.slice(1)), fields.slice(0, 1));
    if (this.#cachedOrders.size < CACHED_ORDERS_MAX) this.#cachedOrders.set(name, words);
    return words;
  }
}

export function indexRows(rows: Rows, names: readonly string[]): Rows {
  return new RowSorter(rows, names).index(names).slice();
}
