// Writes and reads rows in scratch files. The I/O is synchronous, since it runs on worker threads.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { allocate, allocateBytes } from '../../columnar/arena.js';
import { concatRows } from '../../columnar/concat.js';
import { Block, writeBlock } from '../../columnar/encoding/block.js';
import { ByteWriter } from '../../columnar/encoding/bytes.js';
import { type Origin, withOrigin } from '../../columnar/kept-events.js';
import { takeRows } from '../../columnar/row-operations.js';
import type { Rows } from '../../columnar/rows.js';
import type { Layout } from '../../model/schema/layout.js';
import { TallyError } from '../../util/errors.js';

/** Some bytes of a scratch file. */
export interface ScratchPart {
  readonly path: string;
  readonly offset: number;
  readonly bytes: number;
}

/** One block of rows in a scratch file. */
export interface Spill extends ScratchPart {
  readonly rows: number;
  readonly layout: Layout;
  /** If given, its kept events are read as having arrived in this way. */
  readonly origin?: Origin;
  /** If given, it has 1 for each row of the block that is read as absent. `rows` does not count those. */
  readonly drops?: Uint8Array;
}

/** Every file gets a new name, so a retried task never sees the output of an earlier attempt. */
export function writeScratchFile(scratchDir: string, bytes: Uint8Array): string {
  const path = join(scratchDir, randomUUID());
  try {
    writeFileSync(path, bytes);
  } catch (error) {
    throw new TallyError(
      'UNAVAILABLE',
      `Cannot write a scratch file: ${(error as Error).message}. Free some disk space, or load with --publish early.`,
    );
  }
  return path;
}

/** Writes all the batches to one file. */
export function writeSpills(scratchDir: string, batches: readonly Rows[], layout: Layout): Spill[] {
  const rowBytes = 4 + 2 * layout.dimensions.length + 4 * layout.measures.length + (layout.keepsEvents ? 32 : 0);
  const writer = new ByteWriter(
    allocateBytes(batches.reduce((bytes, { length }) => bytes + 256 + rowBytes * length, 0)),
  );
  const extents = batches.map((rows) => {
    const offset = writer.length;
    writeBlock(writer, rows, layout);
    return { offset, bytes: writer.length - offset, rows: rows.length, layout };
  });
  const path = writeScratchFile(scratchDir, writer.finish());
  return extents.map((extent) => ({ path, ...extent }));
}

/** Writes any plain data to one file, so that each item can be read by itself. */
export function writeScratchParts(scratchDir: string, items: readonly unknown[]): ScratchPart[] {
  const parts = items.map((item) => serialize(item));
  const path = writeScratchFile(scratchDir, Buffer.concat(parts));
  let end = 0;
  return parts.map(({ length }) => {
    end += length;
    return { path, offset: end - length, bytes: length };
  });
}

function readPart({ path, offset, bytes }: ScratchPart): Buffer {
  const part = allocateBytes(bytes);
  const file = openSync(path, 'r');
  try {
    return part.subarray(0, readSync(file, part, 0, bytes, offset));
  } finally {
    closeSync(file);
  }
}

export function readScratchParts<Item>(parts: readonly ScratchPart[]): Item[] {
  return parts.map((part) => deserialize(readPart(part)));
}

export function openSpill(spill: Spill): Block {
  return new Block(readPart(spill), spill.layout, 'a scratch file');
}

function rowsLeft(length: number, drops: Uint8Array): Uint32Array {
  const rows = allocate(Uint32Array, length);
  for (let row = 0, left = 0; left < length; row++) if (drops[row] === 0) rows[left++] = row;
  return rows;
}

export function readSpill(spill: Spill): Rows {
  const { layout, drops, origin } = spill;
  const stored = openSpill(spill).decode(layout);
  const rows = drops ? takeRows(stored, rowsLeft(spill.rows, drops)) : stored;
  return origin ? withOrigin(rows, origin) : rows;
}

/** The ticks and dimensions of some of a spill's rows, as single events. */
export function readKeys(spill: Spill, positions: Uint32Array): Rows {
  const left = spill.drops && rowsLeft(spill.rows, spill.drops);
  return openSpill(spill).keysAt(spill.layout, left ? positions.map((position) => left[position]) : positions);
}

export function readSpills(spills: readonly Spill[], layout: Layout): Rows {
  return spills.length === 1 ? readSpill(spills[0]) : concatRows(spills.map(readSpill), layout);
}

/** Groups consecutive spills, up to `rowsMax` rows in each group. A larger spill is a group of its own. */
export function groupSpills<Kind extends Spill>(spills: readonly Kind[], rowsMax: number): Kind[][] {
  const groups: Kind[][] = [];
  let rows = Infinity;
  for (const spill of spills) {
    if (rows + spill.rows > rowsMax) {
      groups.push([]);
      rows = 0;
    }
    groups[groups.length - 1].push(spill);
    rows += spill.rows;
  }
  return groups;
}
