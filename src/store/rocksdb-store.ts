import { mkdir } from 'node:fs/promises';
import { promisify } from 'node:util';
import level, { type Database, type Operation } from 'level-rocksdb';
import pLimit from 'p-limit';
import { corrupted, TallyError } from '../model/errors.js';
import { type KeyRange, prefixRange } from '../model/key-codec.js';
import type { Commit, Entry, Store } from './store.js';

const MIB = 2 ** 20;
const OPTIONS = {
  keyEncoding: 'binary',
  valueEncoding: 'binary',
  // Blocks are bit-packed already, and cached above this layer.
  compression: false,
  cacheSize: 0,
  // A smaller one makes RocksDB rewrite a load's blocks while the load still needs the processors.
  writeBufferSize: 64 * MIB,
};

/** Past this, closing flushes the write buffer, so that the next start need not replay the write-ahead log. */
const REPLAY_BYTES_MAX = 4 * MIB;
const UNUSED_KEY = Buffer.of(0xff);

function explain(error: unknown, action: string): TallyError {
  const { message } = error as Error;
  if (message.includes('Corruption')) return corrupted(`RocksDB reports "${message}"`);
  return new TallyError(
    'UNAVAILABLE',
    `Cannot ${action}: ${message}. Check the disk's space and permissions, then restart.`,
    {
      cause: error,
    },
  );
}

export class RocksDbStore implements Store {
  readonly isShared = false;
  readonly #database: Database;
  /** RocksDB admits one process, so taking commits in turn makes their check and write atomic. */
  readonly #inTurn = pLimit(1);
  #writeFailure: TallyError | undefined;
  #writtenBytes = 0;

  static async open(folder: string): Promise<RocksDbStore> {
    try {
      await mkdir(folder, { recursive: true });
      return new RocksDbStore(await promisify(level)(folder, OPTIONS));
    } catch (error) {
      if (!/\block\b/i.test((error as Error).message.replaceAll(folder, ''))) throw explain(error, 'open the store');
      throw new TallyError(
        'UNAVAILABLE',
        `The store in ${folder} is in use by another process. Stop that one, go through its server with --url, or choose another --data folder.`,
      );
    }
  }

  private constructor(database: Database) {
    this.#database = database;
  }

  async getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]> {
    try {
      return await this.#database.getMany(keys);
    } catch (error) {
      throw explain(error, 'read the store');
    }
  }

  async *scan({ start, end }: KeyRange): AsyncIterable<Entry> {
    try {
      yield* this.#database.iterator({ gte: start, lt: end, highWaterMark: MIB });
    } catch (error) {
      throw explain(error, 'read the store');
    }
  }

  putMany(entries: readonly Entry[]): Promise<void> {
    return this.#write(() => this.#database.batch(this.#toPuts(entries)));
  }

  deleteRange({ start, end }: KeyRange): Promise<void> {
    return this.#write(() => this.#database.clear({ gte: start, lt: end }));
  }

  commit({ expect = [], put = [], remove = [] }: Commit): Promise<boolean> {
    return this.#inTurn(async () => {
      const found = await this.getMany(expect.map(([key]) => key));
      if (!expect.every(([, value], index) => (value ? found[index]?.equals(value) : !found[index]))) return false;
      const operations = [...remove.map((key): Operation => ({ type: 'del', key })), ...this.#toPuts(put)];
      await this.#write(() => this.#database.batch(operations, { sync: true }));
      return true;
    });
  }

  reclaim(): Promise<void> {
    return this.#compact({ start: Buffer.of(0), end: prefixRange([]).end });
  }

  close(): Promise<void> {
    return this.#inTurn(async () => {
      try {
        if (this.#writtenBytes > REPLAY_BYTES_MAX && !this.#writeFailure) await this.#flush();
      } finally {
        await this.#database.close();
      }
    });
  }

  #toPuts(entries: readonly Entry[]): Operation[] {
    for (const [key, value] of entries) this.#writtenBytes += key.length + value.length;
    return entries.map(([key, value]) => ({ type: 'put', key, value }));
  }

  /** The binding has no flush, but compacting a range that the write buffer touches flushes all of it. */
  async #flush(): Promise<void> {
    await this.#write(() => this.#database.batch([{ type: 'del', key: UNUSED_KEY }]));
    await this.#compact({ start: UNUSED_KEY, end: UNUSED_KEY });
  }

  #compact({ start, end }: KeyRange): Promise<void> {
    return this.#write(() => promisify(this.#database.compactRange.bind(this.#database))(start, end));
  }

  /** The binding turns `paranoid_checks` off, so RocksDB would go on writing behind a hole in its log. */
  async #write(write: () => Promise<void>): Promise<void> {
    if (this.#writeFailure) throw this.#writeFailure;
    try {
      await write();
    } catch (error) {
      this.#writeFailure ??= explain(error, 'write to the store');
      throw this.#writeFailure;
    }
  }
}
