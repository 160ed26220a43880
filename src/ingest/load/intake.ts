import { figure } from '../../model/errors.js';
import type { TickRange } from '../../model/time.js';
import { addFingerprints, type Fingerprint, NO_EVENTS } from '../fingerprint.js';
import type { Batch } from '../tasks/gather.js';
import { type Checkpoint, type Checkpoints, changedSincePublished, type Trail } from './checkpoints.js';
import type { Parsed } from './parse-input.js';
import type { Publisher, PublisherParts } from './publisher.js';
import type { LoadInput } from './request.js';

export interface IntakeParts extends PublisherParts {
  readonly publisher: Publisher;
  readonly checkpoints: Checkpoints;
}

/** Hands one input's batches to the publisher, passing over what an earlier attempt has published. */
export class Intake {
  /** What the publisher has taken from this input, until some of it is published. */
  unpublished: Batch[] | undefined = [];
  range: TickRange = { from: Infinity, to: -Infinity };
  readonly #parts: IntakeParts;
  readonly #input: LoadInput;
  readonly #isEarly: boolean;
  readonly #isKnownByBytes: boolean;
  #trail: Trail | undefined;
  #heldRows = 0;
  #rows = 0;
  #fingerprint = NO_EVENTS;

  constructor(parts: IntakeParts, input: LoadInput, hasDigest: boolean) {
    this.#parts = parts;
    this.#input = input;
    this.#isEarly = Number.isFinite(parts.settings.publishEvery);
    this.#isKnownByBytes = hasDigest || !this.#isEarly;
  }

  /** Whether it may still prove to be a file that is loaded, which only its end can tell. */
  get isHeldBack(): boolean {
    return this.#heldRows > 0 && this.#rows <= this.#heldRows;
  }

  async add({ batch, eventIds, firstFingerprint }: Parsed): Promise<void> {
    const { workshop } = this.#parts;
    if (batch.rows === 0) return workshop.discard([batch]);
    this.#trail ??= await this.#begin(firstFingerprint);
    const { resumeAt } = this.#trail;
    if (!this.#isTracked) {
      this.#count(batch);
      return this.#take(batch, eventIds);
    }
    const ends = this.#pieceEnds(batch.rows);
    const pieces = await workshop.run('divide', { batch, ends, eventIds });
    await workshop.discard([batch]);
    for (const [index, piece] of pieces.entries()) {
      this.#count(piece.batch);
      this.#fingerprint = addFingerprints(this.#fingerprint, piece.fingerprint);
      if (resumeAt && this.#rows <= resumeAt.rows) await this.#passOver(piece.batch, resumeAt);
      else await this.#take(piece.batch, eventIds?.slice(ends[index - 1] ?? 0, ends[index]));
    }
  }

  /** Publishes what is pending, with this input's place. */
  async publish(): Promise<void> {
    // While the published part is being passed over, its checkpoint must not move back.
    if (this.#rows > (this.#trail?.resumeAt?.rows ?? 0)) {
      this.#markPlace(false);
      this.unpublished = undefined;
    }
    await this.#parts.publisher.publish();
  }

  /** Refuses an input that has ended inside its published part. */
  checkEnd(): void {
    const resumeAt = this.#trail?.resumeAt;
    if (resumeAt && this.#rows < resumeAt.rows) throw changedSincePublished(this.#input, resumeAt);
  }

  markFinished(): void {
    if (this.#isTracked) this.#markPlace(true);
    else if (this.#trail) this.#parts.publisher.vouch(this.#trail.markWhole(this.#rows, this.range));
  }

  get #isTracked(): boolean {
    return this.#isEarly || this.#trail?.resumeAt !== undefined;
  }

  async #begin(firstEvent: Fingerprint): Promise<Trail> {
    const { checkpoints, request } = this.#parts;
    const trail = await checkpoints.follow(this.#input, firstEvent, this.#isKnownByBytes);
    if (!this.#isKnownByBytes && !trail.resumeAt && trail.wholeRows > 0 && request.options.key === undefined) {
      this.#heldRows = trail.wholeRows;
      request.onNotice?.(
        `${this.#input.name} begins like a loaded file of ${figure(trail.wholeRows)} rows, ` +
          'so nothing is published until it ends or has more rows than that.',
      );
    }
    return trail;
  }

  #count({ rows, firstTick, lastTick }: Batch): void {
    this.#rows += rows;
    this.range = { from: Math.min(this.range.from, firstTick), to: Math.max(this.range.to, lastTick + 1) };
  }

  /** Pieces end where the published part does, and wherever a publish falls due. */
  #pieceEnds(rows: number): number[] {
    const { publisher, settings } = this.#parts;
    const published = Math.min(Math.max((this.#trail?.resumeAt?.rows ?? 0) - this.#rows, 0), rows);
    const ends = published > 0 ? [published] : [];
    const room = Math.max(publisher.room, this.#heldRows - this.#rows + 1, 1);
    for (let end = published + room; end < rows; end += settings.publishEvery) ends.push(end);
    return published < rows ? [...ends, rows] : ends;
  }

  async #passOver(batch: Batch, published: Checkpoint): Promise<void> {
    this.#parts.publisher.totals.duplicates += batch.events;
    await this.#parts.workshop.discard([batch]);
    if (this.#rows < published.rows) return;
    if (this.#fingerprint.join() !== published.fingerprint.join()) throw changedSincePublished(this.#input, published);
    this.#parts.request.onNotice?.(
      `${this.#input.name}: resuming after the ${figure(published.rows)} rows that are already published.`,
    );
  }

  async #take(batch: Batch, eventIds: readonly (string | null)[] | undefined): Promise<void> {
    const { publisher } = this.#parts;
    const taken = await publisher.take(batch, eventIds);
    this.unpublished?.push(taken);
    if (publisher.isDue && !this.isHeldBack) await this.publish();
  }

  #markPlace(isFinished: boolean): void {
    if (!this.#trail) return;
    const checkpoint = { rows: this.#rows, fingerprint: this.#fingerprint, range: this.range, isFinished };
    this.#parts.publisher.vouch(this.#trail.mark(checkpoint));
  }
}
