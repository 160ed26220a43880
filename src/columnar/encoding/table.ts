// Encodes tables.
// A table is rows in the order of one index, cut into blocks. Block 0 is its directory, which is a block like the
// others: row `n` has the first key of data block `n + 1` and the roll-up of all that block's rows. A last row, with
// no events, has the table's last key. So one search serves both, and whole blocks are counted without being read.

import type { Layout } from '../../model/schema/layout.js';
import { outsideArena, withTemporaries } from '../arena.js';
import { concatRows } from '../concat.js';
import { gather, mapColumns, sliceRows } from '../row-operations.js';
import type { Rows } from '../rows.js';
import { sumGroups, summariseGroups } from '../sort/roll-up.js';
import type { SortedRows } from '../sort/row-sorter.js';
import { writeBlock } from './block.js';
import { ByteWriter } from './bytes.js';

export const DIRECTORY_BLOCK = 0;
/** Rows are unpacked a few blocks at a time, so that they are still in the processor's cache when they are written. */
const BLOCKS_AT_ONCE = 16;

/** Data blocks end to end and then the directory, in one buffer that can be handed between threads. */
export interface EncodedTable {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly blockEnds: readonly number[];
}

function directoryOf(rows: Rows, blockRows: number, endsTable: boolean): Rows {
  const length = Math.ceil(rows.length / blockRows) + Number(endsTable);
  const starts = Uint32Array.from({ length: length + 1 }, (_, block) => Math.min(block * blockRows, rows.length));
  const fences = starts.slice(0, length).map((start) => Math.min(start, rows.length - 1));
  return {
    length,
    ticks: gather(rows.ticks, fences),
    counts: sumGroups(rows.counts, starts),
    dimensions: mapColumns(rows.dimensions, (column) => ({ ...column, ordinals: gather(column.ordinals, fences) })),
    measures: mapColumns(rows.measures, (column) => summariseGroups(column, starts)),
  };
}

/** `sorted` must not be empty, and must be in the order of the layout's dimensions and then of time. */
export function encodeTable(sorted: SortedRows, layout: Layout, blockRows: number): EncodedTable {
  const writer = new ByteWriter(Buffer.allocUnsafeSlow(1024 + sorted.length * (4 + 4 * layout.measures.length)));
  const blockEnds: number[] = [];
  const directory: Rows[] = [];
  const write = (rows: Rows): void => {
    writeBlock(writer, rows, layout);
    blockEnds.push(writer.length);
  };
  for (let first = 0; first < sorted.length; first += BLOCKS_AT_ONCE * blockRows) {
    withTemporaries(() => {
      const rows = sorted.slice(first, Math.min(first + BLOCKS_AT_ONCE * blockRows, sorted.length));
      for (let start = 0; start < rows.length; start += blockRows)
        write(sliceRows(rows, start, Math.min(start + blockRows, rows.length)));
      directory.push(outsideArena(() => directoryOf(rows, blockRows, first + rows.length === sorted.length)));
    });
  }
  write(concatRows(directory, layout));
  return { bytes: writer.finish(), blockEnds };
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** The blocks by their numbers. */
export function blocksOf({ bytes, blockEnds }: EncodedTable): Buffer[] {
  const buffer = asBuffer(bytes);
  const blocks = blockEnds.map((end, block) => buffer.subarray(blockEnds[block - 1] ?? 0, end));
  return [...blocks.slice(-1), ...blocks.slice(0, -1)];
}
