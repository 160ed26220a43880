// How far an input that is published early has got. A rerun finds its checkpoint by its first event, so it does not
// matter what the input is called, or whether it is a stream.
import { resolve } from 'node:path';
import { Receipts } from '../../catalog/receipts.js';
import { figure, TallyError } from '../../model/errors.js';
import { UNIT_MS } from '../../model/time.js';
import type { Input } from '../../sources/split.js';
import type { Entry, Store } from '../../store/store.js';
import type { Fingerprint } from '../fingerprint.js';

const CHECKPOINT_MEMORY_MS = 400 * UNIT_MS.DAY;

/** The input's first `rows` good rows are published. */
export interface Checkpoint {
  readonly rows: number;
  readonly fingerprint: Fingerprint;
  readonly isFinished: boolean;
}

export function changedSincePublished(input: Input, { rows }: Checkpoint): TallyError {
  return new TallyError(
    'CONFLICT',
    `The first ${figure(rows)} rows of ${input.name} were published by an earlier load, and have changed since. ` +
      'Put them back to resume, correct their time range with --replace, or give a new --key to add every row again.',
  );
}

/** The checkpoint of one input. */
export class Checkpoints {
  readonly #receipts: Receipts<Checkpoint>;
  readonly #input: Input;
  readonly #names: readonly string[];

  constructor(store: Store, dataset: string, input: Input, key: string | undefined, firstEvent: Fingerprint) {
    this.#receipts = new Receipts(store, dataset, 'progress', CHECKPOINT_MEMORY_MS);
    this.#input = input;
    // The path finds it even if the first row was edited, which must be refused and not taken for a new file.
    this.#names = [firstEvent, ...(input.path ? [resolve(input.path)] : [])].map((name) => JSON.stringify([key, name]));
  }

  /** A finished input is known by its bytes, unless it is a stream that must be published before it ends. */
  async find(includesFinished: boolean): Promise<Checkpoint | undefined> {
    const [byFirstEvent, byPath] = await this.#receipts.find(this.#names);
    if (byFirstEvent && (includesFinished || !byFirstEvent.isFinished)) return byFirstEvent;
    if (byPath && !byPath.isFinished && !byFirstEvent) throw changedSincePublished(this.#input, byPath);
    return undefined;
  }

  entries(checkpoint: Checkpoint): Entry[] {
    return this.#receipts.entries(this.#names, checkpoint);
  }
}
