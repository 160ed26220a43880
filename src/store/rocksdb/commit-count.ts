// RocksDB passes over damaged parts of its write-ahead log and its manifest in silence, and opens without the commits
// that they held. Counting commits reveals that, in two ways:
//
// - Commit n puts mark n and deletes mark n - 1. If commits are lost and later ones kept, a second mark stays behind.
// - A file holds the count too. If the last commits are lost, the file is ahead of the mark.
//
//   mark = 00 00 "commit" | n: u64be          file = n: u64be | crc32: u32be
import { closeSync, constants, fdatasyncSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Database, Operation } from 'level-rocksdb';
import { checkedScan } from './checked-scan.js';

export const COUNT_FILE = 'COMMITS';
const COUNT_BYTES = 8;
const MARK_PREFIX = Buffer.from('\0\0commit');
const MARKS = { start: MARK_PREFIX, end: Buffer.from('\0\0commiu') };
const MARK_VALUE = Buffer.of(1);

function withCount(before: Buffer, count: number, bytesAfter = 0): Buffer {
  const bytes = Buffer.alloc(before.length + COUNT_BYTES + bytesAfter);
  bytes.writeBigUInt64BE(BigInt(count), before.copy(bytes));
  return bytes;
}

const markOf = (count: number): Buffer => withCount(MARK_PREFIX, count);

function fileOf(count: number): Buffer {
  const bytes = withCount(Buffer.alloc(0), count, 4);
  bytes.writeUInt32BE(crc32(bytes.subarray(0, COUNT_BYTES)), COUNT_BYTES);
  return bytes;
}

export function isMark(key: Buffer): boolean {
  return key[0] === 0 && key.subarray(0, MARK_PREFIX.length).equals(MARK_PREFIX);
}

/** Rising. A whole store has one, or none before its first commit. */
export async function readMarks(database: Database): Promise<number[]> {
  const marks: number[] = [];
  for await (const [key] of checkedScan(database, MARKS, (work) => work()))
    marks.push(Number(key.readBigUInt64BE(MARK_PREFIX.length)));
  return marks;
}

/**
 * Undefined if the file is damaged. It is synced only at opening, so a power cut may leave it behind, but not torn: it
 * lies within one sector. It is empty after a crash just as it was made.
 */
export function readCountFile(folder: string): number | undefined {
  const bytes = readFileSync(join(folder, COUNT_FILE));
  if (bytes.length === 0) return 0;
  const count = bytes.length >= COUNT_BYTES ? Number(bytes.readBigUInt64BE()) : 0;
  return Number.isSafeInteger(count) && fileOf(count).equals(bytes) ? count : undefined;
}

export class CommitCount {
  #file: number | undefined;
  #count: number;

  /** Takes the database as it is, whatever it has lost. */
  static async resume(database: Database, folder: string): Promise<CommitCount> {
    const marks = await readMarks(database);
    const strays = marks.slice(0, -1).map((count): Operation => ({ type: 'del', key: markOf(count) }));
    await database.batch(strays, { sync: true });
    const file = openSync(join(folder, COUNT_FILE), constants.O_WRONLY | constants.O_CREAT);
    const commits = new CommitCount(file, marks.at(-1) ?? 0);
    try {
      commits.#save();
      fdatasyncSync(file);
    } catch (error) {
      commits.close();
      throw error;
    }
    return commits;
  }

  private constructor(file: number, count: number) {
    this.#file = file;
    this.#count = count;
  }

  /** What the next commit must include. */
  get operations(): Operation[] {
    return [
      { type: 'del', key: markOf(this.#count) },
      { type: 'put', key: markOf(this.#count + 1), value: MARK_VALUE },
    ];
  }

  /** Only once the commit is synced, so that the file is never ahead. */
  advance(): void {
    this.#count++;
    this.#save();
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  /** Overwriting a cached page takes less time than handing the write to another thread would. */
  #save(): void {
    const bytes = fileOf(this.#count);
    writeSync(this.#file as number, bytes, 0, bytes.length, 0);
  }
}
