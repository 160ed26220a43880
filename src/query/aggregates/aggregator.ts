// Takes the vectors of a scan, finds each entry's group, and hands them to the accumulators.
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import type { Dataset, Dimension, Gauge } from '../../model/schema/dataset.js';
import type { Tuple } from '../../model/values/values.js';
import type { MemoryAccount } from '../../util/scheduling/memory-budget.js';
import type { ScanConsumer, ScanSource } from '../scan/table-scan.js';
import type { Accumulator } from './accumulator.js';
import { GroupIndex, type GroupKeys } from './group-index.js';
import { NULL_ID, type ValueIdCache, type ValueIds } from './value-ids.js';

/** A number, and the room that growing by doubling leaves. */
export const CELL_BYTES = 12;
const NO_IDS = new Int32Array(0);
const groupScratch = new Scratch(Int32Array);
const flagScratch = new Scratch(Uint8Array);
const idScratch: Scratch<Int32Array>[] = [];

function addGroups(cells: Int32Array, groups: Int32Array, length: number, buckets: number): void {
  for (let entry = 0; entry < length; entry++) cells[entry] += Math.imul(groups[entry], buckets);
}

export interface Grouping {
  readonly by: readonly string[];
  /** The only groups to aggregate, in the order of their cells. If absent, every group that the scan finds. */
  readonly keys?: readonly Tuple[];
  /** The scan stops once it has found more groups than this. */
  readonly groupsMax?: number;
  /** Without `keys`: a group that has a level of one of these counts as found, even with no event in the range. */
  readonly gauges?: readonly Gauge[];
}

export interface AggregatorOptions {
  readonly dataset: Dataset;
  readonly buckets: number;
  readonly grouping?: Grouping;
  /** The dimension whose value ids the accumulators get. */
  readonly dimension?: string;
  /** Is charged for the groups and values that the scan meets. */
  readonly memory?: Pick<MemoryAccount, 'add'>;
  /** One with the same grouping, whose groups this one shares and adds to. */
  readonly numbering?: Aggregator;
}

/** The dimensions in which the rows of a vector's entry must agree. */
export function dimensionsToTellApart({
  grouping,
  dimension,
}: Pick<AggregatorOptions, 'grouping' | 'dimension'>): readonly string[] {
  const groupBy = grouping?.by ?? [];
  return dimension === undefined ? groupBy : [...groupBy, dimension];
}

export class Aggregator implements ScanConsumer {
  readonly by: readonly string[];
  readonly groups: GroupKeys;
  readonly #accumulators: readonly Accumulator[];
  readonly #options: AggregatorOptions;
  readonly #dimensions: readonly ValueIds[];
  readonly #index: GroupIndex;
  readonly #valueIds: Int32Array[] = [];
  readonly #grows: boolean;
  #chargedBytes: number;

  constructor(cache: ValueIdCache, accumulators: readonly Accumulator[], options: AggregatorOptions) {
    const { dataset, grouping, buckets, numbering } = options;
    this.by = dimensionsToTellApart(options);
    this.#accumulators = accumulators;
    this.#options = options;
    this.#dimensions = numbering
      ? numbering.#dimensions
      : this.by.map((name) => cache.of(dataset.dimensions.find((known) => known.name === name) as Dimension));
    this.#index = numbering
      ? numbering.#index
      : new GroupIndex(this.#dimensions.slice(0, grouping?.by.length ?? 0), grouping?.keys);
    this.groups = this.#index.keys;
    while (idScratch.length < this.by.length) idScratch.push(new Scratch(Int32Array));
    for (const accumulator of accumulators) accumulator.reserve(buckets * (grouping ? this.groups.size : 1));
    this.#grows = this.by.length > 0 || accumulators.some(({ extraBytes }) => extraBytes !== undefined);
    this.#chargedBytes = this.#grows ? this.#bytes : 0;
  }

  get isDone(): boolean {
    return this.#accumulators[0]?.isDone || this.groups.size > (this.#options.grouping?.groupsMax ?? Infinity);
  }

  consume(source: ScanSource, vector: RowVector): Promise<unknown> | undefined {
    for (let level = 0; level < this.by.length; level++) {
      const reading = this.#readIds(source, vector, level);
      if (reading) return reading;
    }
    const { grouping } = this.#options;
    if (grouping) this.#assignGroups(vector, grouping.keys !== undefined);
    const valueIds = this.by.length > 0 ? this.#valueIds[this.by.length - 1] : NO_IDS;
    for (const accumulator of this.#accumulators) accumulator.add(source, vector, valueIds);
    if (this.#grows) this.#chargeGrowth();
    return undefined;
  }

  get #bytes(): number {
    let bytes = this.#index.bytes;
    for (const dimension of this.#dimensions) bytes += dimension.bytes;
    for (const { extraBytes = 0 } of this.#accumulators)
      bytes += extraBytes + CELL_BYTES * this.#options.buckets * this.groups.size;
    return bytes;
  }

  #chargeGrowth(): void {
    const bytes = this.#bytes;
    if (bytes > this.#chargedBytes) this.#options.memory?.add(bytes - this.#chargedBytes);
    this.#chargedBytes = Math.max(bytes, this.#chargedBytes);
  }

  #readIds(
    { block, dimensions, dictionaries }: ScanSource,
    vector: RowVector,
    level: number,
  ): Promise<unknown> | undefined {
    const ids = idScratch[level].take(vector.length);
    this.#valueIds[level] = ids;
    const position = dimensions.indexOf(this.by[level]);
    if (position < 0) {
      ids.fill(NULL_ID, 0, vector.length);
      return undefined;
    }
    return this.#dimensions[level].read(block.dimensions[position], dictionaries[position], vector, ids);
  }

  /** Turns each entry's bucket into its cell, and drops the entries of groups that are not listed. */
  #assignGroups(vector: RowVector, areListed: boolean): void {
    const { buckets } = this.#options;
    const { cells, length } = vector;
    // With one bucket, a group's number is its cell.
    const groups = buckets === 1 ? cells : groupScratch.take(length);
    if (areListed) this.#index.find(this.#valueIds, length, groups);
    else this.#index.number(this.#valueIds, length, groups);
    if (buckets > 1) addGroups(cells, groups, length, buckets);
    if (areListed && groups.subarray(0, length).includes(-1)) this.#dropUnlisted(vector, groups);
    if (!areListed) for (const accumulator of this.#accumulators) accumulator.reserve(buckets * this.groups.size);
  }

  #dropUnlisted(vector: RowVector, groups: Int32Array): void {
    const flags = flagScratch.take(vector.length);
    const ids = this.#valueIds[this.by.length - 1];
    for (let entry = 0, kept = 0; entry < vector.length; entry++) {
      flags[entry] = ~groups[entry] >>> 31;
      ids[kept] = ids[entry];
      kept += flags[entry];
    }
    vector.keep(flags);
  }
}
