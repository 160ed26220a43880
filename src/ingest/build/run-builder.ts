// Builds one run: writes the tables of a time chunk as its partitions are merged, in any order.
import type { NewRun } from '../../catalog/version/edit.js';
import type { Segment, Table } from '../../catalog/version/run.js';
import type { EncodedTable } from '../../columnar/encoding/table.js';
import { narrowLayout } from '../../model/schema/layout.js';
import { type PartitionPlan, rowsPerWorker } from '../../partition/partition-plan.js';
import type { KeyBounds } from '../../partition/pruning.js';
import { splitIntoRanges } from '../../partition/splitters.js';
import { sumEvents, sumRows } from '../../util/lists.js';
import type { BuildContext } from './build-context.js';
import type { SortedSpill } from './tasks/global-index.js';
import type { Partition } from './tasks/merge.js';

const UNBOUNDED: KeyBounds = { lower: [] };

export class RunBuilder {
  readonly id: string;
  readonly partitions: readonly Partition[];
  readonly #context: BuildContext;
  readonly #plan: PartitionPlan;
  /** Indexed by partition number. */
  readonly #segments: { segment: Segment; tables: Table[] }[][] = [];
  /** This and the next two arrays have one entry for each global index. */
  readonly #globalRows: SortedSpill[][][];
  readonly #globalTables: Table[][];
  readonly #globalTablesMax: readonly number[];
  #globalBytes = 0;
  #nextTableId = 0;

  constructor(context: BuildContext, plan: PartitionPlan, id: string, partitions: readonly Partition[]) {
    const globalIndexes = plan.indexes.filter(({ isPerSegment }) => !isPerSegment);
    this.id = id;
    this.partitions = partitions;
    this.#context = context;
    this.#plan = plan;
    this.#globalRows = globalIndexes.map(() => []);
    this.#globalTables = globalIndexes.map(() => []);
    const rows = sumRows(partitions.flatMap(({ spills }) => spills));
    this.#globalTablesMax = globalIndexes.map(({ on }) => this.#tablesFor(on, rows));
  }

  async mergePartition(number: number): Promise<void> {
    const { segments, globalIndexes } = await this.#context.run('merge', {
      partition: this.partitions[number],
      plan: this.#plan,
      shared: this.partitions.length > 1 ? { number, tables: this.#globalTablesMax } : undefined,
      blockRows: this.#context.services.blockRows,
    });
    this.#segments[number] = [];
    for (const { tables: encoded, ...segment } of segments) {
      const tables: Table[] = [];
      for (const table of encoded) tables.push(await this.#write(table, UNBOUNDED));
      const bytes = encoded.reduce((sum, table) => sum + table.bytes.length, 0);
      this.#segments[number].push({ segment: { ...segment, bytes }, tables });
    }
    for (const [index, part] of globalIndexes.entries()) {
      if (Array.isArray(part)) this.#globalRows[index].push(part);
      else this.#globalTables[index].push(await this.#writeGlobal(part, UNBOUNDED));
    }
  }

  /** Call it once every partition is merged. Builds the global indexes and returns the run's metadata. */
  async finish(): Promise<NewRun> {
    const { layout, indexes, by, key, declared } = this.#plan;
    const globalIndexes = indexes.filter(({ isPerSegment }) => !isPerSegment);
    const perSegment = indexes.filter(({ isPerSegment }) => isPerSegment);
    for (const [index, { on }] of globalIndexes.entries()) {
      if (this.#globalRows[index].length > 0)
        this.#globalTables[index] = await this.#buildGlobalIndex(on, this.#globalRows[index]);
    }
    const parts = this.#segments.flat();
    const rows = parts.reduce((sum, { segment }) => sum + segment.rows, 0);
    const segments = parts.map(({ segment }) => ({
      ...segment,
      bytes: segment.bytes + Math.round((this.#globalBytes * segment.rows) / rows),
    }));
    return {
      id: this.id,
      layout,
      by,
      on: key.leading,
      declared,
      firstTick: segments.reduce((min, { firstTick }) => Math.min(min, firstTick), Infinity),
      lastTick: segments.reduce((max, { lastTick }) => Math.max(max, lastTick), -Infinity),
      rows,
      events: sumEvents(segments),
      segments,
      indexes: [
        ...perSegment.map((shape, index) => ({ ...shape, tables: parts.map(({ tables }) => tables[index]) })),
        ...globalIndexes.map((shape, index) => ({ ...shape, tables: this.#globalTables[index] })),
      ],
    };
  }

  #tablesFor(on: readonly string[], rows: number): number {
    const workerRows = rowsPerWorker(narrowLayout(this.#plan.layout, on));
    return Math.ceil(rows / (this.#context.services.globalTableRows ?? workerRows / 2));
  }

  async #buildGlobalIndex(on: readonly string[], sequences: readonly SortedSpill[][]): Promise<Table[]> {
    const context = this.#context;
    const { blockRows } = context.services;
    const layout = narrowLayout(this.#plan.layout, on);
    const ranges = splitIntoRanges(sequences, this.#tablesFor(on, sumRows(sequences.flat())));
    const tables = await context.map(ranges, async (range) =>
      this.#writeGlobal(await context.run('buildGlobalTable', { ...range, layout, blockRows }), range),
    );
    await context.discard(sequences.flat());
    return tables;
  }

  #writeGlobal(table: EncodedTable, bounds: KeyBounds): Promise<Table> {
    this.#globalBytes += table.bytes.length;
    return this.#write(table, bounds);
  }

  async #write(table: EncodedTable, { lower, upper }: KeyBounds): Promise<Table> {
    const id = this.#nextTableId++;
    await this.#context.writeTable(this.id, id, table);
    return { id, blocks: table.blockEnds.length - 1, lower, upper };
  }
}
