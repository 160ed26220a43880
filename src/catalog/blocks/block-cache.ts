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

/** A table's share of the cache, by block number. */
export interface CachedTable {
  readonly runId: string;
  readonly tableId: number;
  readonly layout: Layout;
  readonly blocks: (Block | Promise<Block> | undefined)[];
  /** Whether a block has been used since the clock's hand last passed it. */
  readonly wasUsed: Uint8Array;
}

interface Resident {
  readonly table: CachedTable;
  readonly number: number;
  readonly bytes: number;
  next?: Resident;
}

/**
 * Checked blocks, within a budget of memory. Misses of one tick, from any request, become one read of the store.
 * It evicts by the clock rule, under which a hit is two array accesses and no hashing.
 * A block that is read only once, as by a long scan, is the first to go.
 */
export class BlockCache {
  hits = 0;
  misses = 0;
  readonly #budgetBytes: number;
  readonly #tables = new WeakMap<Table, CachedTable>();
  readonly #reads: DataLoader<Buffer, Buffer | undefined>;
  #usedBytes = 0;
  #oldest: Resident | undefined;
  #newest: Resident | undefined;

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

  /** The block itself if it is in memory, so that a warm query never waits. */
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

  #enqueue(resident: Resident): void {
    if (this.#newest) this.#newest.next = resident;
    else this.#oldest = resident;
    this.#newest = resident;
  }

  /** Evicts the oldest block, or gives it another round if it has been used. */
  #advanceHand(): void {
    const resident = this.#oldest as Resident;
    const { table, number } = resident;
    this.#oldest = resident.next;
    if (!resident.next) this.#newest = undefined;
    resident.next = undefined;
    if (table.wasUsed[number] === 1) {
      table.wasUsed[number] = 0;
      this.#enqueue(resident);
    } else {
      table.blocks[number] = undefined;
      this.#usedBytes -= resident.bytes;
    }
  }
}
