// The binding turns `paranoid_checks` off. RocksDB then goes on writing behind a hole in its log, and retries a failed
// compaction for ever. The binding also drops the outcome of a compaction that we ask for.
import type { Database } from 'level-rocksdb';
import type { TallyError } from '../../util/errors.js';
import { explain } from './errors.js';

/** Fails every write, from the first failure of any write or of RocksDB's background work. */
export class WriteGuard {
  readonly #database: Database;
  #failure: TallyError | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  async run(write: () => Promise<void>): Promise<void> {
    if (this.#failure) throw this.#failure;
    try {
      this.checkBackground();
      await write();
    } catch (error) {
      this.#failure ??= explain(error, 'write to the store');
      throw this.#failure;
    }
  }

  checkBackground(): void {
    // Asking a database that is not open would crash the process.
    if (!this.#database.isOpen()) throw new Error('it is closed');
    if (Number(this.#database.db.db.getProperty('rocksdb.background-errors')) > 0)
      throw new Error('RocksDB could not write a table, or met a damaged one, which tallyql verify would show');
  }
}
