import { figure } from '../../model/errors.js';
import type { TickRange } from '../../model/time.js';
import type { Input } from '../../sources/split.js';
import { addFingerprints, NO_EVENTS } from '../fingerprint.js';
import type { Batch } from '../tasks/gather.js';
import { type Checkpoint, Checkpoints, changedSincePublished } from './checkpoints.js';
import type { Parsed } from './parse-input.js';
import type { Publisher, PublisherParts } from './publisher.js';

/** Hands one input's batches to the publisher, passing over what an earlier attempt has published. */
export class Intake {
  /** What the publisher has taken, if the load is atomic. */
  readonly taken: Batch[] = [];
  range: TickRange = { from: Infinity, to: -Infinity };
  readonly #parts: PublisherParts;
  readonly #publisher: Publisher;
  readonly #input: Input;
  readonly #isEarly: boolean;
  readonly #isKnownByBytes: boolean;
  #checkpoints: Checkpoints | undefined;
  #resumeAt: Checkpoint | undefined;
  #rows = 0;
  #fingerprint = NO_EVENTS;

  constructor(parts: PublisherParts, publisher: Publisher, input: Input, hasDigest: boolean) {
    this.#parts = parts;
    this.#publisher = publisher;
    this.#input = input;
    this.#isEarly = Number.isFinite(parts.settings.publishEvery);
    this.#isKnownByBytes = hasDigest || !this.#isEarly;
  }

  async add({ batch, eventIds, firstFingerprint }: Parsed): Promise<void> {
    const { workshop, writer, request, settings } = this.#parts;
    if (batch.rows === 0) return workshop.discard([batch]);
    this.range = { from: Math.min(this.range.from, batch.firstTick), to: Math.max(this.range.to, batch.lastTick + 1) };
    if (!this.#checkpoints) {
      const { store } = writer.services.catalog;
      this.#checkpoints = new Checkpoints(
        store,
        writer.dataset.name,
        this.#input,
        request.options.key,
        firstFingerprint,
      );
      this.#resumeAt = settings.replace ? undefined : await this.#checkpoints.find(!this.#isKnownByBytes);
    }
    if (!this.#isTracked) {
      this.taken.push(await this.#publisher.take(batch, eventIds));
      return;
    }
    const ends = this.#pieceEnds(batch.rows);
    const pieces = await workshop.run('divide', { batch, ends });
    await workshop.discard([batch]);
    for (const [index, piece] of pieces.entries()) {
      this.#rows += piece.batch.rows;
      this.#fingerprint = addFingerprints(this.#fingerprint, piece.fingerprint);
      if (this.#resumeAt && this.#rows <= this.#resumeAt.rows) await this.#passOver(piece.batch, this.#resumeAt);
      else await this.#take(piece.batch, eventIds?.slice(ends[index - 1] ?? 0, ends[index]));
    }
  }

  /** Publishes what is pending, with this input's place. */
  async publish(): Promise<void> {
    this.#markPlace(false);
    await this.#publisher.publish();
  }

  end(): void {
    if (this.#resumeAt && this.#rows < this.#resumeAt.rows) throw changedSincePublished(this.#input, this.#resumeAt);
    if (this.#isTracked) this.#markPlace(true);
  }

  get #isTracked(): boolean {
    return this.#isEarly || this.#resumeAt !== undefined;
  }

  /** Pieces end where the published part does, and wherever a publish falls due. */
  #pieceEnds(rows: number): number[] {
    const published = Math.min(Math.max((this.#resumeAt?.rows ?? 0) - this.#rows, 0), rows);
    const ends = published > 0 ? [published] : [];
    for (let end = published + this.#publisher.room; end < rows; end += this.#parts.settings.publishEvery)
      ends.push(end);
    return published < rows ? [...ends, rows] : ends;
  }

  async #passOver(batch: Batch, published: Checkpoint): Promise<void> {
    this.#publisher.totals.duplicates += batch.events;
    await this.#parts.workshop.discard([batch]);
    if (this.#rows < published.rows) return;
    if (this.#fingerprint.join() !== published.fingerprint.join()) throw changedSincePublished(this.#input, published);
    this.#parts.request.onNotice?.(
      `${this.#input.name}: resuming after the ${figure(published.rows)} rows that are already published.`,
    );
  }

  async #take(batch: Batch, eventIds: readonly (string | null)[] | undefined): Promise<void> {
    const taken = await this.#publisher.take(batch, eventIds);
    if (!this.#isEarly) this.taken.push(taken);
    if (this.#publisher.isDue) await this.publish();
  }

  #markPlace(isFinished: boolean): void {
    const checkpoints = this.#checkpoints;
    // While the published part is being passed over, its checkpoint must not move back.
    if (!checkpoints || this.#rows < (this.#resumeAt?.rows ?? 0)) return;
    const checkpoint = { rows: this.#rows, fingerprint: this.#fingerprint, isFinished };
    this.#publisher.vouch(() => checkpoints.entries(checkpoint));
  }
}
