// Encodes and decodes blocks of rows. Stored blocks, log records and scratch files all have this form:
//
//   block = rows: u32 | each dimension | packed ticks | packed running totals of counts | each measure | [kept] | crc32
//
// A block does not name its columns. Whoever keeps it keeps its layout.

import type { Layout } from '../../model/schema/layout.js';
import { corrupted, invariant } from '../../util/errors.js';
import type { IdColumn } from '../id-column.js';
import { keptOf } from '../kept-events.js';
import { asType, withUsedValues } from '../recode.js';
import { isUnreadable, rescale, unreadable } from '../rescale.js';
import { type DimensionColumn, dimensionOf, type MeasureColumn, measureOf, type Rows } from '../rows.js';
import { ByteReader, ByteWriter, withChecksum } from './bytes.js';
import { DimensionReader, writeDimension, writeListed } from './dimension-column.js';
import { KeptReader, writeKept } from './kept-columns.js';
import { MeasureReader } from './measure-column.js';
import { writeMeasure } from './measure-writer.js';
import { differences, PackedColumn } from './packed-column.js';
import { writePacked, writeRunningTotals } from './packed-writer.js';

/** Keeps bit offsets within 32 bits. */
const BLOCK_ROWS_MAX = 2 ** 27;
/** Outside scratch files. Rows that are all alike take no bytes, so only this bounds what decoding allocates. */
const DECODED_ROWS_MAX = 2 ** 21;
const COLUMN_OBJECT_BYTES = 200;

/** The dimensions in `mayList` may be stored as lists of codes, which cannot be searched. */
export function writeBlock(writer: ByteWriter, rows: Rows, layout: Layout, mayList: readonly string[] = []): void {
  const start = writer.length;
  writer.uint32(rows.length);
  for (const { name, type } of layout.dimensions) {
    const column = asType(dimensionOf(rows, name), type);
    if (!(mayList.includes(name) && writeListed(writer, column))) writeDimension(writer, column, type);
  }
  writePacked(writer, rows.ticks);
  writeRunningTotals(writer, rows.counts);
  invariant(!layout.measures.some(({ shift }) => shift), 'a block is written with the scale that its rows have');
  for (const measure of layout.measures) writeMeasure(writer, measureOf(rows, measure), measure.type);
  if (layout.keepsEvents) writeKept(writer, keptOf(rows));
  writer.appendChecksum(start);
}

export function encodeBlock(rows: Rows, layout: Layout): Buffer<ArrayBuffer> {
  invariant(rows.length <= DECODED_ROWS_MAX, 'a block that is written can be decoded');
  const writer = new ByteWriter(Buffer.allocUnsafeSlow(256 + 8 * rows.length));
  writeBlock(writer, rows, layout);
  return writer.finish();
}

/** A checked block, read in place. Its columns are in the order of its layout. */
export class Block {
  readonly length: number;
  readonly dimensions: readonly DimensionReader[];
  readonly ticks: PackedColumn;
  readonly measures: MeasureReader[];
  /** An estimate, for the cache. */
  readonly memoryBytes: number;
  /** Running totals of the rows' events. */
  readonly counts: PackedColumn;
  readonly #kept: KeptReader | undefined;

  /** `subject` names the block if it is damaged. */
  constructor(bytes: Buffer, layout: Layout, subject: string) {
    const reader = new ByteReader(bytes, subject);
    const length = reader.uint32();
    reader.check(length <= BLOCK_ROWS_MAX);
    this.length = length;
    this.dimensions = layout.dimensions.map(({ type }) => new DimensionReader(reader, length, type));
    this.ticks = new PackedColumn(reader, length);
    this.counts = new PackedColumn(reader, length + 1);
    this.measures = layout.measures.map(({ type }) => new MeasureReader(reader, length, type));
    this.#kept = layout.keepsEvents ? new KeptReader(reader, length) : undefined;
    reader.end();
    let memoryBytes = bytes.length + (4 + this.dimensions.length) * COLUMN_OBJECT_BYTES;
    for (const { listBytes } of this.dimensions) memoryBytes += listBytes;
    for (const { wideBytes } of this.measures) memoryBytes += 3 * COLUMN_OBJECT_BYTES + wideBytes;
    for (const [position, { name, shift }] of layout.measures.entries()) {
      if (!shift) continue;
      const column = rescale(this.measures[position].decode(), shift);
      if (!column) {
        this.refuseMeasure(position, name);
        continue;
      }
      const writer = new ByteWriter();
      writeMeasure(writer, column, 'Decimal');
      this.measures[position] = new MeasureReader(
        new ByteReader(withChecksum(writer.finish()), subject),
        length,
        'Decimal',
      );
      memoryBytes += writer.length + this.measures[position].wideBytes;
    }
    this.memoryBytes = memoryBytes;
  }

  refuseMeasure(position: number, name: string): void {
    this.measures[position] = unreadable(name);
  }

  /** The events of the rows in [start, end). */
  countIn(start: number, end: number): number {
    return this.counts.at(end) - this.counts.at(start);
  }

  /** The ticks and dimensions of some rows, as single events. Their dictionaries have only their values. */
  keysAt(layout: Layout, rows: Uint32Array): Rows {
    const columnAt = (index: number): DimensionColumn => {
      const column = this.dimensions[index].decode(rows);
      return column.dictionary ? withUsedValues(column) : column;
    };
    return {
      length: rows.length,
      ticks: this.ticks.pick(rows),
      counts: new Float64Array(rows.length).fill(1),
      dimensions: new Map(layout.dimensions.map(({ name }, index) => [name, columnAt(index)])),
      measures: new Map(),
    };
  }

  decode(layout: Layout): Rows {
    return {
      length: this.length,
      ticks: this.ticks.toArray(),
      counts: differences(this.counts),
      dimensions: new Map(layout.dimensions.map(({ name }, index) => [name, this.dimensions[index].decode()])),
      measures: new Map(
        layout.measures.map(({ name }, index) => [
          name,
          isUnreadable(this.measures[index]) ? unreadable<MeasureColumn>(name) : this.measures[index].decode(),
        ]),
      ),
      kept: this.#kept?.decode(),
    };
  }

  /** Only for a layout that keeps events. */
  decodeIds(): IdColumn {
    return (this.#kept as KeptReader).decodeIds();
  }
}

export function checkDecodable(rows: number, subject: string): void {
  if (rows > DECODED_ROWS_MAX) throw corrupted(`${subject} is malformed`);
}

export function decodeBlock(bytes: Buffer, layout: Layout, subject: string): Rows {
  const block = new Block(bytes, layout, subject);
  checkDecodable(block.length, subject);
  return block.decode(layout);
}
