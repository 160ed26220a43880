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
  cacheSize: 8 * MIB,
  // Larger would speed up loads a little, and slow down the replay of the write-ahead log at start.
  writeBufferSize: 16 * MIB,
};

function toPuts(entries: readonly Entry[]): Operation[] {
  return entries.map(([key, value]) => ({ type: 'put', key, value }));
}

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
  readonly #database: Database;
  /** RocksDB admits one process, so taking commits in turn makes their check and write atomic. */
  readonly #inTurn = pLimit(1);
  #writeFailure: TallyError | undefined;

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
    return this.#write(() => this.#database.batch(toPuts(entries)));
  }

  deleteRange({ start, end }: KeyRange): Promise<void> {
    return this.#write(() => this.#database.clear({ gte: start, lt: end }));
  }

  commit({ expect = [], put = [], remove = [] }: Commit): Promise<boolean> {
    return this.#inTurn(async () => {
      const found = await this.getMany(expect.map(([key]) => key));
      if (!expect.every(([, value], index) => (value ? found[index]?.equals(value) : !found[index]))) return false;
      const operations = [...remove.map((key): Operation => ({ type: 'del', key })), ...toPuts(put)];
      await this.#write(() => this.#database.batch(operations, { sync: true }));
      return true;
    });
  }

  reclaim(): Promise<void> {
    const { end } = prefixRange([]);
    const compactRange = promisify(this.#database.compactRange.bind(this.#database));
    return this.#write(() => compactRange(Buffer.of(0), end));
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#database.close());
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
