// Detects lost commits. RocksDB silently skips damaged parts of its write-ahead log and its manifest, and opens without
// the commits that they held. Counting commits reveals that in two ways:
//
// - Commit n puts marker n and deletes marker n - 1. If commits are lost but later ones kept, two markers remain.
// - A file holds the count too. If the last commits are lost, the file is ahead of the marker.
//
//   marker = 00 00 "commit" | n: u64be          file = n: u64be | crc32: u32be
import { closeSync, constants, fdatasyncSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Database, Operation } from 'level-rocksdb';
import { checkedScan } from './checked-scan.js';

export const COUNT_FILE = 'COMMITS';
const COUNT_BYTES = 8;
const MARKER_PREFIX = Buffer.from('\0\0commit');
const MARKERS = { start: MARKER_PREFIX, end: Buffer.from('\0\0commiu') };
const MARKER_VALUE = Buffer.of(1);

function withCount(before: Buffer, count: number, bytesAfter = 0): Buffer {
  const bytes = Buffer.alloc(before.length + COUNT_BYTES + bytesAfter);
  bytes.writeBigUInt64BE(BigInt(count), before.copy(bytes));
  return bytes;
}

const markerKey = (count: number): Buffer => withCount(MARKER_PREFIX, count);

function encodeCountFile(count: number): Buffer {
  const bytes = withCount(Buffer.alloc(0), count, 4);
  bytes.writeUInt32BE(crc32(bytes.subarray(0, COUNT_BYTES)), COUNT_BYTES);
  return bytes;
}

export function isCommitMarker(key: Buffer): boolean {
  return key[0] === 0 && key.subarray(0, MARKER_PREFIX.length).equals(MARKER_PREFIX);
}

/** The marker numbers in ascending order. An intact store has one, or none before its first commit. */
export async function readCommitMarkers(database: Database): Promise<number[]> {
  const markers: number[] = [];
  for await (const [key] of checkedScan(database, MARKERS, (work) => work()))
    markers.push(Number(key.readBigUInt64BE(MARKER_PREFIX.length)));
  return markers;
}

/**
 * Returns undefined if the file is damaged. The file is synced only at open, so after a power cut it may lag, but it
 * cannot be torn because it fits in one sector. It is empty if the process crashed just after creating it.
 */
export function readCountFile(folder: string): number | undefined {
  const bytes = readFileSync(join(folder, COUNT_FILE));
  if (bytes.length === 0) return 0;
  const count = bytes.length >= COUNT_BYTES ? Number(bytes.readBigUInt64BE()) : 0;
  return Number.isSafeInteger(count) && encodeCountFile(count).equals(bytes) ? count : undefined;
}

export class CommitCount {
  #file: number | undefined;
  #count: number;

  /** Continues counting from the database's last marker, accepting any loss. */
  static async resume(database: Database, folder: string): Promise<CommitCount> {
    const markers = await readCommitMarkers(database);
    const strays = markers.slice(0, -1).map((count): Operation => ({ type: 'del', key: markerKey(count) }));
    await database.batch(strays, { sync: true });
    const file = openSync(join(folder, COUNT_FILE), constants.O_WRONLY | constants.O_CREAT);
    const commits = new CommitCount(file, markers.at(-1) ?? 0);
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

  /** The operations that the next commit must include. */
  get operations(): Operation[] {
    return [
      { type: 'del', key: markerKey(this.#count) },
      { type: 'put', key: markerKey(this.#count + 1), value: MARKER_VALUE },
    ];
  }

  /** Call only after the commit is synced, so that the file is never ahead of the database. */
  advance(): void {
    this.#count++;
    this.#save();
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  /** Synchronous, because overwriting a cached page is faster than handing the write to another thread. */
  #save(): void {
    const bytes = encodeCountFile(this.#count);
    writeSync(this.#file as number, bytes, 0, bytes.length, 0);
  }
}
