// The in-memory cache of blocks that all queries share.
import DataLoader from 'dataloader';
import { Block } from '../../columnar/encoding/block.js';
import { type Layout, narrowLayout } from '../../model/schema/layout.js';
import { encodeKey } from '../../model/values/key-codec.js';
import type { Store } from '../../store/store.js';
import { corrupted } from '../../util/errors.js';
import { KEYS } from '../keys.js';
import type { Index, Run, Table } from '../version/run.js';

const READ_BATCH_BLOCKS = 256;

export function blockKey(runId: string, tableId: number, block: number): Buffer {
  return encodeKey([...KEYS.blocks, runId, tableId, block]);
}

export function describeBlock(runId: string, tableId: number, block: number): string {
  return `block ${block} of table ${tableId} of run ${runId}`;
}

/** One table's cached blocks, indexed by block number. */
export interface CachedTable {
  readonly runId: string;
  readonly tableId: number;
  readonly layout: Layout;
  readonly blocks: (Block | Promise<Block> | undefined)[];
  /** Whether a block has been used since the clock's hand last passed it. */
  readonly wasUsed: Uint8Array;
}

interface CacheEntry {
  readonly table: CachedTable;
  readonly number: number;
  readonly bytes: number;
  next?: CacheEntry;
}

/**
 * Caches verified blocks within a memory budget. Misses in the same event loop turn, from any request, are batched into
 * one store read. Eviction uses the CLOCK algorithm, so a hit costs two array accesses and no hashing, and blocks that
 * are read only once, as in a long scan, are evicted first.
 */
export class BlockCache {
  hits = 0;
  misses = 0;
  readonly #budgetBytes: number;
  readonly #tables = new WeakMap<Table, CachedTable>();
  readonly #reads: DataLoader<Buffer, Buffer | undefined>;
  #usedBytes = 0;
  #oldest: CacheEntry | undefined;
  #newest: CacheEntry | undefined;

  constructor(store: Store, budgetBytes: number) {
    this.#budgetBytes = budgetBytes;
    this.#reads = new DataLoader((keys) => store.getMany(keys), { cache: false, maxBatchSize: READ_BATCH_BLOCKS });
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  table(run: Run, index: Index, table: Table): CachedTable {
    let cached = this.#tables.get(table);
    if (!cached) {
      const [blocks, wasUsed] = [new Array(table.blocks + 1).fill(undefined), new Uint8Array(table.blocks + 1)];
      cached = { runId: run.id, tableId: table.id, layout: narrowLayout(run.layout, index.on), blocks, wasUsed };
      this.#tables.set(table, cached);
    }
    return cached;
  }

  /** Returns the block synchronously if it is in memory, so that a warm query never awaits. */
  get(table: CachedTable, number: number): Block | Promise<Block> {
    const known = table.blocks[number];
    if (known) {
      this.hits++;
      table.wasUsed[number] = 1;
      return known;
    }
    this.misses++;
    const loading = this.#load(table, number);
    table.blocks[number] = loading;
    return loading;
  }

  async #load(table: CachedTable, number: number): Promise<Block> {
    const { runId, tableId, layout, blocks } = table;
    const subject = describeBlock(runId, tableId, number);
    try {
      const bytes = await this.#reads.load(blockKey(runId, tableId, number));
      if (!bytes) throw corrupted(`${subject} is missing`);
      const block = new Block(bytes, layout, subject);
      blocks[number] = block;
      this.#usedBytes += block.memoryBytes;
      this.#enqueue({ table, number, bytes: block.memoryBytes, next: undefined });
      while (this.#usedBytes > this.#budgetBytes) this.#advanceHand();
      return block;
    } catch (error) {
      blocks[number] = undefined;
      throw error;
    }
  }

  #enqueue(entry: CacheEntry): void {
    if (this.#newest) this.#newest.next = entry;
    else this.#oldest = entry;
    this.#newest = entry;
  }

  /** Evicts the oldest block, or moves it to the back of the queue if it has been used. */
  #advanceHand(): void {
    const entry = this.#oldest as CacheEntry;
    const { table, number } = entry;
    this.#oldest = entry.next;
    if (!entry.next) this.#newest = undefined;
    entry.next = undefined;
    if (table.wasUsed[number] === 1) {
      table.wasUsed[number] = 0;
      this.#enqueue(entry);
    } else {
      table.blocks[number] = undefined;
      this.#usedBytes -= entry.bytes;
    }
  }
}
