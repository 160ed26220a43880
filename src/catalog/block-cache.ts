import DataLoader from 'dataloader';
import { LRUCache } from 'lru-cache';
import { corrupted } from '../model/errors.js';
import { encodeKey } from '../model/key-codec.js';
import { type Layout, narrowLayout } from '../model/rows.js';
import { Block } from '../segment/block.js';
import type { Store } from '../store/store.js';
import { KEYS } from './keys.js';
import type { Index, Run, Table } from './run.js';

const READ_BATCH_BLOCKS = 256;

export function blockKey(runId: string, tableId: number, block: number): Buffer {
  return encodeKey([...KEYS.blocks, runId, tableId, block]);
}

export function describeBlock(runId: string, tableId: number, block: number): string {
  return `block ${block} of table ${tableId} of run ${runId}`;
}

/** A table as the cache knows it. Its blocks take consecutive numbers, which are cheaper to look up than text. */
export interface CachedTable {
  readonly runId: string;
  readonly tableId: number;
  readonly layout: Layout;
  readonly firstSlot: number;
}

/** Checked blocks, within a budget of memory. Misses of one tick, from any request, become one read of the store. */
export class BlockCache {
  readonly #blocks: LRUCache<number, Block>;
  readonly #loading = new Map<number, Promise<Block>>();
  readonly #tables = new WeakMap<Table, CachedTable>();
  readonly #reads: DataLoader<Buffer, Buffer | undefined>;
  #nextSlot = 0;

  constructor(store: Store, budgetBytes: number) {
    this.#blocks = new LRUCache({ maxSize: budgetBytes, sizeCalculation: (block) => block.memoryBytes });
    this.#reads = new DataLoader((keys) => store.getMany(keys), { cache: false, maxBatchSize: READ_BATCH_BLOCKS });
  }

  table(run: Run, index: Index, table: Table): CachedTable {
    let cached = this.#tables.get(table);
    if (!cached) {
      cached = {
        runId: run.id,
        tableId: table.id,
        layout: narrowLayout(run.layout, index.on),
        firstSlot: this.#nextSlot,
      };
      this.#nextSlot += table.blocks + 1;
      this.#tables.set(table, cached);
    }
    return cached;
  }

  /** The block itself if it is in memory, so that a warm query never waits. */
  get(table: CachedTable, block: number): Block | Promise<Block> {
    const slot = table.firstSlot + block;
    const known = this.#blocks.get(slot) ?? this.#loading.get(slot);
    if (known) return known;
    const loading = this.#load(table, block).finally(() => this.#loading.delete(slot));
    this.#loading.set(slot, loading);
    return loading;
  }

  async #load({ runId, tableId, layout, firstSlot }: CachedTable, number: number): Promise<Block> {
    const bytes = await this.#reads.load(blockKey(runId, tableId, number));
    const subject = describeBlock(runId, tableId, number);
    if (!bytes) throw corrupted(`${subject} is missing`);
    const block = new Block(bytes, layout, subject);
    this.#blocks.set(firstSlot + number, block);
    return block;
  }
}
