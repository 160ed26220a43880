// A table is rows in the order of one index, cut into blocks. Block 0 is its directory, which is a block like the
// others: row `n` has the first key of data block `n + 1` and the roll-up of all that block's rows. A last row, with
// no events, has the table's last key. So one search serves both, and whole blocks are counted without being read.
import { gather, mapColumns, sliceRows } from '../model/row-operations.js';
import type { Layout, Rows } from '../model/rows.js';
import { writeBlock } from './block.js';
import { ByteWriter } from './bytes.js';
import { naturalOrder } from './radix-sort.js';
import { sumGroups, summariseGroups } from './roll-up.js';

export const DIRECTORY_BLOCK = 0;

/** Blocks end to end, in one buffer that can be handed between threads. */
export interface EncodedTable {
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly blockEnds: readonly number[];
}

function directoryOf(rows: Rows, blockRows: number): Rows {
  const length = Math.ceil(rows.length / blockRows) + 1;
  const starts = Uint32Array.from({ length: length + 1 }, (_, block) => Math.min(block * blockRows, rows.length));
  const fences = starts.slice(0, length).map((start) => Math.min(start, rows.length - 1));
  const order = naturalOrder(rows.length);
  return {
    length,
    ticks: gather(rows.ticks, fences),
    counts: sumGroups(rows.counts, order, starts),
    dimensions: mapColumns(rows.dimensions, (column) => ({ ...column, ordinals: gather(column.ordinals, fences) })),
    measures: mapColumns(rows.measures, (column) => summariseGroups(column, order, starts)),
  };
}

/** `rows` must not be empty, and must be sorted by the layout's dimensions and then by time. */
export function encodeTable(rows: Rows, layout: Layout, blockRows: number): EncodedTable {
  const writer = new ByteWriter(1024 + rows.length * (4 + 4 * layout.measures.length));
  writeBlock(writer, directoryOf(rows, blockRows), layout);
  const blockEnds = [writer.length];
  for (let start = 0; start < rows.length; start += blockRows) {
    writeBlock(writer, sliceRows(rows, start, Math.min(start + blockRows, rows.length)), layout);
    blockEnds.push(writer.length);
  }
  return { bytes: writer.finish(), blockEnds };
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function blocksOf({ bytes, blockEnds }: EncodedTable): Buffer[] {
  const buffer = asBuffer(bytes);
  return blockEnds.map((end, block) => buffer.subarray(blockEnds[block - 1] ?? 0, end));
}
