// Hands one input's batches to the publisher, passing over what an earlier attempt has published.

import type { TickRange } from '../../model/time/time.js';
import { addHashes } from '../../sources/columns/record-hash.js';
import { formatCount } from '../../util/errors.js';
import type { Batch } from '../build/tasks/gather.js';
import type { Parsed } from './parse-input.js';
import type { Publisher, PublisherParts } from './publisher.js';
import type { LoadInput } from './request.js';
import type { Checkpoints, InputHistory } from './resume/checkpoints.js';
import { PublishedPart } from './resume/published-part.js';

export interface InputTrackerParts extends PublisherParts {
  readonly publisher: Publisher;
  readonly checkpoints: Checkpoints;
}

export class InputTracker {
  /** What the publisher has taken from this input, until some of it is published. */
  unpublished: Batch[] | undefined = [];
  range: TickRange = { from: Infinity, to: -Infinity };
  readonly #parts: InputTrackerParts;
  readonly #input: LoadInput;
  readonly #isEarly: boolean;
  readonly #isKnownByBytes: boolean;
  #firstRecordHash: number | undefined;
  #history: InputHistory | undefined;
  #published: PublishedPart | undefined;
  #heldRows = 0;
  #rows = 0;
  #hashSum = 0;
  /** Undefined once a row has had no id. */
  #oldestId: string | undefined;

  constructor(parts: InputTrackerParts, input: LoadInput, hasDigest: boolean) {
    this.#parts = parts;
    this.#input = input;
    this.#isEarly = Number.isFinite(parts.settings.publishEvery);
    this.#isKnownByBytes = hasDigest || !this.#isEarly;
  }

  /** True while this stream might repeat a loaded file. Its digest is known only at the end, so publishing waits. */
  get isHeldBack(): boolean {
    return this.#heldRows > 0 && this.#rows <= this.#heldRows;
  }

  get lateDimensions(): InputHistory['lateDimensions'] {
    return this.#history?.lateDimensions;
  }

  async add(parsed: Parsed): Promise<void> {
    const { context, publisher } = this.#parts;
    const { batch, eventIds } = parsed;
    this.#firstRecordHash ??= parsed.firstRecordHash;
    if (batch.rows === 0) return context.discard([batch]);
    this.#history ??= await this.#begin(parsed);
    if (!this.#isTracked) {
      this.#count(batch);
      return this.#take(batch, eventIds);
    }
    const hashes = await parsed.hashEveryRow();
    const ends = this.#pieceEnds(batch.rows);
    const pieces = await context.run('divide', { batch, ends });
    await context.discard([batch]);
    for (const [index, piece] of pieces.entries()) {
      const start = ends[index - 1] ?? 0;
      const ids = eventIds?.slice(start, ends[index]);
      this.#count(piece);
      this.#hashSum = hashes.subarray(start, ends[index]).reduce(addHashes, this.#hashSum);
      if (ids?.includes(null)) this.#oldestId = undefined;
      if (!this.#published || this.#rows > this.#published.rows) {
        await this.#take(piece, ids);
        continue;
      }
      publisher.totals.duplicates += piece.events;
      await this.#published.passOver(piece, ids);
      if (this.#rows === this.#published.rows) this.#published.check(this.#rows, this.#hashSum);
    }
  }

  /** Publishes what is pending, with this input's checkpoint. */
  async publish(): Promise<void> {
    if (this.#rows > (this.#published?.rows ?? 0)) {
      this.#markProgress(false);
      this.unpublished = undefined;
    }
    await this.#parts.publisher.publish();
  }

  /** Refuses an input that has ended inside its published part, and else records that it is finished. */
  finish(): void {
    if (this.#published && this.#rows < this.#published.rows) this.#published.check(this.#rows, this.#hashSum);
    this.#published?.checkIsSurelyRerun();
    if (this.#isTracked) this.#markProgress(true);
    else if (this.#history) this.#parts.publisher.stage(this.#history.markWhole(this.range, this.#rows));
  }

  /** Whether the input gets a checkpoint. */
  get #isTracked(): boolean {
    return this.#isEarly || this.#published !== undefined || this.#history?.coveredByIds !== undefined;
  }

  async #begin(first: Parsed): Promise<InputHistory> {
    const { checkpoints, request } = this.#parts;
    const starts = [...new Set([this.#firstRecordHash, first.rowHashes[0]])].filter((hash) => hash !== undefined);
    const history = await checkpoints.follow(this.#input, first, starts, this.#isKnownByBytes);
    const { resumeAt, coveredByIds, wholeRows } = history;
    this.#published = resumeAt && new PublishedPart(this.#parts, this.#input, resumeAt);
    this.#oldestId = coveredByIds?.oldestId ?? first.eventIds?.[0] ?? undefined;
    if (!this.#isKnownByBytes && wholeRows > (resumeAt?.rows ?? 0) && request.options.key === undefined) {
      this.#heldRows = wholeRows;
      request.onNotice?.(
        `${this.#input.name} begins like a loaded file of ${formatCount(wholeRows)} rows, ` +
          'so nothing is published until it ends or has more rows than that.',
      );
    }
    return history;
  }

  #count({ rows, firstTick, lastTick }: Batch): void {
    this.#rows += rows;
    this.range = { from: Math.min(this.range.from, firstTick), to: Math.max(this.range.to, lastTick + 1) };
  }

  /** Pieces end where the published part does, and wherever a publish falls due. */
  #pieceEnds(rows: number): number[] {
    const { publisher, settings } = this.#parts;
    const published = Math.min(Math.max((this.#published?.rows ?? 0) - this.#rows, 0), rows);
    const ends = published > 0 ? [published] : [];
    const room = Math.max(publisher.room, this.#heldRows - this.#rows + 1, 1);
    for (let end = published + room; end < rows; end += settings.publishEvery) ends.push(end);
    return published < rows ? [...ends, rows] : ends;
  }

  async #take(batch: Batch, eventIds: readonly (string | null)[] | undefined): Promise<void> {
    const { publisher } = this.#parts;
    this.#published?.checkIsSurelyRerun();
    const taken = await publisher.take(batch, eventIds);
    this.unpublished?.push(taken);
    if (publisher.isDue && !this.isHeldBack) await this.publish();
  }

  #markProgress(isFinished: boolean): void {
    // The longer checkpoint stays, to protect its rows once their ids are forgotten.
    const isBehind = this.#oldestId !== undefined && this.#rows < (this.#history?.coveredByIds?.rows ?? 0);
    if (!this.#history || isBehind) return;
    const progress = { rows: this.#rows, hashSum: this.#hashSum, oldestId: this.#oldestId, isFinished };
    this.#parts.publisher.stage(this.#history.mark(this.range, progress));
  }
}
