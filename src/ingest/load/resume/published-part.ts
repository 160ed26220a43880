// Passes over the rows that an earlier load published, and checks that they are the same and still in the store.
import { type Removal, removalsSince } from '../../../catalog/dedup/removals.js';
import { UNIT_MS } from '../../../model/time/time.js';
import { formatCount, TallyError } from '../../../util/errors.js';
import type { Batch } from '../../build/tasks/gather.js';
import type { PublisherParts } from '../publisher.js';
import type { LoadInput } from '../request.js';
import { type Checkpoint, changedSincePublished, describePublished } from './checkpoints.js';
import { addFingerprints, NO_EVENTS } from './format1-fingerprint.js';
import { removedSince } from './loaded-files.js';

export class PublishedPart {
  readonly rows: number;
  readonly #parts: PublisherParts;
  readonly #input: LoadInput;
  readonly #checkpoint: Checkpoint;
  #removals: Removal[] | undefined;
  #rowsPassed = 0;
  #hasRemovedRow = false;
  /** With missing event ids taken as null, and as empty text. */
  #format1Fingerprints = [NO_EVENTS, NO_EVENTS];

  constructor(parts: PublisherParts, input: LoadInput, checkpoint: Checkpoint) {
    this.rows = checkpoint.rows;
    this.#parts = parts;
    this.#input = input;
    this.#checkpoint = checkpoint;
  }

  /** It uses up the batch. */
  async passOver(batch: Batch, eventIds: readonly (string | null)[] | undefined): Promise<void> {
    const { writer, context } = this.#parts;
    const checkpoint = this.#checkpoint;
    const { generation, range } = checkpoint;
    this.#removals ??= await removalsSince(writer.services.catalog.store, writer.dataset.name, generation, range);
    if (this.#removals.length > 0) {
      const task = { batch, removals: this.#removals, stored: checkpoint, rowsBefore: this.#rowsPassed };
      this.#hasRemovedRow ||= await context.run('findRemoved', task);
    }
    this.#rowsPassed += batch.rows;
    if ('columns' in checkpoint) {
      const choices = [undefined, ''].map((missingId) => ({ ...checkpoint.columns, missingId }));
      const found = await context.run('format1Fingerprints', { batch, length: batch.rows, eventIds, choices });
      this.#format1Fingerprints = this.#format1Fingerprints.map((sum, index) => addFingerprints(sum, found[index]));
    }
    await context.discard([batch]);
  }

  /** Call it after the last row of the part, or at the end of an input that has fewer. */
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

  /** Format 1 compared floored times. By the hour or day, another stream easily agrees with a finished one. */
  checkIsSurelyRerun(): void {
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
