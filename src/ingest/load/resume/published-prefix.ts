// Skips the rows that an earlier load published, and checks that they are unchanged and still in the store.
import { type Removal, removalsSince } from '../../../catalog/dedup/removals.js';
import { UNIT_MS } from '../../../model/time/time.js';
import { formatCount, TallyError } from '../../../util/errors.js';
import type { Batch } from '../../build/tasks/gather.js';
import type { PublisherParts } from '../publisher.js';
import type { LoadInput } from '../request.js';
import { type Checkpoint, changedSincePublished, describePublished } from './checkpoints.js';
import { addFingerprints, NO_EVENTS } from './format1-fingerprint.js';
import { removedSince } from './loaded-files.js';

export class PublishedPrefix {
  readonly rows: number;
  readonly #parts: PublisherParts;
  readonly #input: LoadInput;
  readonly #checkpoint: Checkpoint;
  #removals: Removal[] | undefined;
  #rowsSkipped = 0;
  #hasRemovedRow = false;
  /** Two running sums: one with missing event ids hashed as null, one with them hashed as empty text. */
  #format1Fingerprints = [NO_EVENTS, NO_EVENTS];

  constructor(parts: PublisherParts, input: LoadInput, checkpoint: Checkpoint) {
    this.rows = checkpoint.rows;
    this.#parts = parts;
    this.#input = input;
    this.#checkpoint = checkpoint;
  }

  /** Takes a batch of already published rows into account for `check`, and deletes its scratch file. */
  async skip(batch: Batch): Promise<void> {
    const { writer, context } = this.#parts;
    const checkpoint = this.#checkpoint;
    const { generation, range } = checkpoint;
    this.#removals ??= await removalsSince(writer.services.catalog.store, writer.dataset, generation, range);
    if (this.#removals.length > 0) {
      const task = { batch, removals: this.#removals, stored: checkpoint, rowsBefore: this.#rowsSkipped };
      this.#hasRemovedRow ||= await context.run('findRemoved', task, batch.rows);
    }
    this.#rowsSkipped += batch.rows;
    if ('columns' in checkpoint) {
      const choices = [undefined, ''].map((missingId) => ({ ...checkpoint.columns, missingId }));
      const found = await context.run('format1Fingerprints', { batch, length: batch.rows, choices });
      this.#format1Fingerprints = this.#format1Fingerprints.map((sum, index) => addFingerprints(sum, found[index]));
    }
    await context.discard([batch]);
  }

  /** Throws if the rows have changed or were removed. Call it after the last one, or when a shorter input ends. */
  check(rows: number, hashSum: number): void {
    const checkpoint = this.#checkpoint;
    const isSame =
      'columns' in checkpoint
        ? this.#format1Fingerprints.some((fingerprint) => fingerprint.join() === checkpoint.fingerprint.join())
        : hashSum === checkpoint.hashSum;
    if (rows < this.rows || !isSame) throw changedSincePublished(this.#input, checkpoint);
    if (this.#hasRemovedRow) throw removedSince(describePublished(this.#input, checkpoint));
    this.#parts.request.onNotice?.(
      `${this.#input.name}: resuming after the ${formatCount(this.rows)} rows that are already published.`,
    );
    if (!('columns' in checkpoint) || checkpoint.columns.nulls.length === 0) return;
    this.#parts.request.onNotice?.(
      `${this.#input.name}: An earlier release published those rows, from this folder or another, with no ` +
        `${checkpoint.columns.nulls.join(' or ')}. To give them their folders' values, load their time range with --replace.`,
    );
  }

  /**
   * Refuses to resume from a finished format 1 checkpoint if the granularity is coarser than a second. Format 1 hashed
   * floored times, so an unrelated stream could easily match.
   */
  refuseIfAmbiguous(): void {
    const { granularity } = this.#parts.writer.dataset;
    const checkpoint = this.#checkpoint;
    if (!('columns' in checkpoint) || !checkpoint.isFinished || UNIT_MS[granularity] <= UNIT_MS.SECOND) return;
    throw new TallyError(
      'CONFLICT',
      `The first ${formatCount(this.rows)} rows of ${this.#input.name} agree, by the ${granularity.toLowerCase()}, with a ` +
        'stream that an earlier release loaded, which kept too little to tell whether they are the same events. ' +
        'Give a new --key, and leave those rows out if they are.',
    );
  }
}
