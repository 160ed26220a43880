import type { NewRun } from '../catalog/edit.js';
import type { Segment, Table } from '../catalog/run.js';
import { sumEvents, sumRows } from '../model/lists.js';
import { narrowLayout } from '../model/rows.js';
import { type Arrangement, comfortableRows } from '../partition/arrangement.js';
import type { Bounded } from '../partition/pruning.js';
import { stitch } from '../partition/stitching.js';
import type { EncodedTable } from '../segment/table.js';
import type { Partition } from './tasks/merge.js';
import type { SortedSpill } from './tasks/span.js';
import type { Workshop } from './workshop.js';

const UNBOUNDED: Bounded = { lower: [] };

/** Writes the tables of one time chunk, as its partitions are merged in any order. */
export class RunBuilder {
  readonly id: string;
  readonly partitions: readonly Partition[];
  readonly #workshop: Workshop;
  readonly #arrangement: Arrangement;
  /** By partition. */
  readonly #segments: { segment: Segment; tables: Table[] }[][] = [];
  /** These two are by spanning index. */
  readonly #spanningRows: SortedSpill[][][];
  readonly #spanningTables: Table[][];
  readonly #spanningTablesMax: readonly number[];
  #spanningBytes = 0;
  #nextTableId = 0;

  constructor(workshop: Workshop, arrangement: Arrangement, id: string, partitions: readonly Partition[]) {
    const spanning = arrangement.indexes.filter(({ isPerSegment }) => !isPerSegment);
    this.id = id;
    this.partitions = partitions;
    this.#workshop = workshop;
    this.#arrangement = arrangement;
    this.#spanningRows = spanning.map(() => []);
    this.#spanningTables = spanning.map(() => []);
    const rows = sumRows(partitions.flatMap(({ spills }) => spills));
    this.#spanningTablesMax = spanning.map(({ on }) => this.#tablesFor(on, rows));
  }

  async mergePartition(number: number): Promise<void> {
    const { segments, spanning } = await this.#workshop.run('merge', {
      partition: this.partitions[number],
      arrangement: this.#arrangement,
      shared: this.partitions.length > 1 ? { number, tables: this.#spanningTablesMax } : undefined,
      blockRows: this.#workshop.services.blockRows,
    });
    this.#segments[number] = [];
    for (const { tables: encoded, ...segment } of segments) {
      const tables: Table[] = [];
      for (const table of encoded) tables.push(await this.#write(table, UNBOUNDED));
      const bytes = encoded.reduce((sum, table) => sum + table.bytes.length, 0);
      this.#segments[number].push({ segment: { ...segment, bytes }, tables });
    }
    for (const [index, part] of spanning.entries()) {
      if (Array.isArray(part)) this.#spanningRows[index].push(part);
      else this.#spanningTables[index].push(await this.#writeSpanning(part, UNBOUNDED));
    }
  }

  /** Once every partition is merged: builds the indexes that span them, and describes the run. */
  async finish(): Promise<NewRun> {
    const { layout, indexes, by, key, declared } = this.#arrangement;
    const spanning = indexes.filter(({ isPerSegment }) => !isPerSegment);
    const perSegment = indexes.filter(({ isPerSegment }) => isPerSegment);
    for (const [index, { on }] of spanning.entries()) {
      if (this.#spanningRows[index].length > 0)
        this.#spanningTables[index] = await this.#span(on, this.#spanningRows[index]);
    }
    const parts = this.#segments.flat();
    const rows = parts.reduce((sum, { segment }) => sum + segment.rows, 0);
    const segments = parts.map(({ segment }) => ({
      ...segment,
      bytes: segment.bytes + Math.round((this.#spanningBytes * segment.rows) / rows),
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
        ...spanning.map((shape, index) => ({ ...shape, tables: this.#spanningTables[index] })),
      ],
    };
  }

  #tablesFor(on: readonly string[], rows: number): number {
    const comfortable = comfortableRows(narrowLayout(this.#arrangement.layout, on));
    return Math.ceil(rows / (this.#workshop.services.spanningTableRows ?? comfortable / 2));
  }

  async #span(on: readonly string[], sequences: readonly SortedSpill[][]): Promise<Table[]> {
    const workshop = this.#workshop;
    const { blockRows } = workshop.services;
    const layout = narrowLayout(this.#arrangement.layout, on);
    const ranges = stitch(sequences, this.#tablesFor(on, sumRows(sequences.flat())));
    const tables = await workshop.map(ranges, async (range) =>
      this.#writeSpanning(await workshop.run('span', { ...range, layout, blockRows }), range),
    );
    await workshop.discard(sequences.flat());
    return tables;
  }

  #writeSpanning(table: EncodedTable, bounds: Bounded): Promise<Table> {
    this.#spanningBytes += table.bytes.length;
    return this.#write(table, bounds);
  }

  async #write(table: EncodedTable, { lower, upper }: Bounded): Promise<Table> {
    const id = this.#nextTableId++;
    await this.#workshop.writeTable(this.id, id, table);
    return { id, blocks: table.blockEnds.length - 1, lower, upper };
  }
}
