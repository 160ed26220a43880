// Knows a file by its bytes, so that loading it again adds nothing.
import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { Receipts } from '../../catalog/receipts.js';
import { wasRemovedSince } from '../../catalog/removals.js';
import type { Sightings } from '../../catalog/sightings.js';
import { TallyError } from '../../model/errors.js';
import { type TickRange, UNIT_MS } from '../../model/time.js';
import type { Input } from '../../sources/split.js';
import type { Entry, Store } from '../../store/store.js';

const FILE_MEMORY_MS = 3650 * UNIT_MS.DAY;

interface FileReceipt {
  readonly generation: number;
  readonly range: TickRange;
}

/** Reads the input to its end. */
export async function digestOf(input: Input, signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of input.open()) {
    signal?.throwIfAborted();
    hash.update(chunk);
  }
  return hash.digest('hex');
}

async function stampOf({ path }: Input): Promise<string | undefined> {
  const stats = path === undefined ? undefined : await stat(path).catch(() => undefined);
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

/** A file is read more than once, so its digest stands for its events only if it stayed the same. Gives that check. */
export async function watchForChange(input: Input): Promise<() => Promise<void>> {
  const before = await stampOf(input);
  return async () => {
    if ((await stampOf(input)) === before) return;
    throw new TallyError(
      'CONFLICT',
      `${input.name} changed while it was being read. Load it when it is complete, or pipe it in with --publish early.`,
    );
  };
}

/** For a stream, which can be read only once. Ask for the digest when it has been. */
export function digesting(input: Input): { input: Input; digest(): string } {
  const hash = createHash('sha256');
  async function* open(): AsyncIterable<Buffer> {
    for await (const chunk of input.open()) {
      hash.update(chunk);
      yield chunk;
    }
  }
  return { input: { name: input.name, open }, digest: () => hash.digest('hex') };
}

/** Under a key, only the files that were loaded under that key count as loaded. */
export class LoadedFiles {
  readonly #store: Store;
  readonly #dataset: string;
  readonly #key: string | undefined;
  readonly #receipts: Receipts<FileReceipt>;
  readonly #sightings: Sightings;
  readonly #inThisLoad = new Set<string>();

  constructor(store: Store, dataset: string, key: string | undefined, sightings: Sightings) {
    this.#sightings = sightings;
    this.#key = key;
    this.#store = store;
    this.#dataset = dataset;
    this.#receipts = new Receipts(store, dataset, 'file', FILE_MEMORY_MS);
  }

  /** Refuses a file that was loaded but may since have been replaced, as neither skipping nor loading is surely right. */
  async has(digest: string, name: string): Promise<boolean> {
    if (this.#inThisLoad.has(digest)) return true;
    const [receipt] = await this.#receipts.find([this.#nameOf(digest)], this.#sightings);
    if (!receipt) return false;
    if (!(await wasRemovedSince(this.#store, this.#dataset, receipt.generation, receipt.range))) return true;
    throw new TallyError(
      'CONFLICT',
      `${name} was loaded before, but events in its time range have been removed since. ` +
        'Give a new --key to add all of it again, or use --replace.',
    );
  }

  /** Gives the entries for the commit that publishes the file's last events. */
  remember(digest: string, range: TickRange): (generation: number) => Entry[] {
    this.#inThisLoad.add(digest);
    return (generation) => this.#receipts.entries([...new Set([digest, this.#nameOf(digest)])], { generation, range });
  }

  #nameOf(digest: string): string {
    return this.#key === undefined ? digest : `${digest} ${this.#key}`;
  }
}
