// How far an input that is published early has got. A rerun finds its checkpoint by its first event, so it does not
// matter what the input is called, or whether it is a stream.

import type { Records } from '../../catalog/edit.js';
import { Receipts } from '../../catalog/receipts.js';
import { wasRemovedSince } from '../../catalog/removals.js';
import type { Sightings } from '../../catalog/sightings.js';
import { figure, quote, TallyError } from '../../model/errors.js';
import { type TickRange, UNIT_MS } from '../../model/time.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { type Fingerprint, NO_EVENTS } from '../fingerprint.js';
import type { PublisherParts } from './publisher.js';
import type { LoadInput } from './request.js';

const CHECKPOINT_MEMORY_MS = 400 * UNIT_MS.DAY;

/** The input's first `rows` good rows are published. */
export interface Checkpoint {
  readonly rows: number;
  readonly fingerprint: Fingerprint;
  readonly range: TickRange;
  readonly isFinished: boolean;
}

interface StoredCheckpoint extends Checkpoint {
  readonly key: string | undefined;
  readonly generation: number;
}

/** What earlier loads left for one input, and the means to leave the same for later ones. */
export interface Trail {
  readonly resumeAt: Checkpoint | undefined;
  /** The most rows of any input that began with the same event and was published at once. */
  readonly wholeRows: number;
  mark(checkpoint: Checkpoint): Records;
  /** For an input that is published at once, whose rows are not worth a fingerprint. */
  markWhole(rows: number, range: TickRange): Records;
}

/** The inputs that are being read. Two loads of one input would both go on from the same checkpoint. */
const READERS = new WeakMap<DatasetWriter, Map<string, Checkpoints>>();

export function changedSincePublished(input: LoadInput, { rows }: Checkpoint): TallyError {
  return new TallyError(
    'CONFLICT',
    `The first ${figure(rows)} rows of ${input.name} were published by an earlier load, and have changed since. ` +
      'Put them back to resume, correct their time range with --replace, or give a new --key to add every row again.',
  );
}

/** The checkpoints as one load sees them, which includes those that it has yet to commit. */
export class Checkpoints {
  readonly #writer: DatasetWriter;
  readonly #key: string | undefined;
  readonly #replaces: boolean;
  readonly #isEarly: boolean;
  readonly #sightings: Sightings;
  readonly #receipts: Receipts<StoredCheckpoint>;
  readonly #readers: Map<string, Checkpoints>;
  readonly #own = new Map<string, StoredCheckpoint>();

  constructor({ writer, request, settings, sightings }: PublisherParts) {
    this.#writer = writer;
    this.#key = request.options.key;
    this.#replaces = settings.replace !== undefined;
    this.#isEarly = Number.isFinite(settings.publishEvery);
    this.#sightings = sightings;
    this.#receipts = new Receipts(writer.services.catalog.store, writer.dataset.name, 'progress', CHECKPOINT_MEMORY_MS);
    this.#readers = READERS.get(writer) ?? new Map();
    READERS.set(writer, this.#readers);
  }

  /** A finished input is known by its bytes, unless it is a stream that must be published before it ends. */
  async follow(input: LoadInput, firstEvent: Fingerprint, isKnownByBytes: boolean): Promise<Trail> {
    const key = this.#key;
    const path = input.path ?? input.senderPath;
    const eventName = JSON.stringify([key, firstEvent]);
    const keylessName = JSON.stringify([undefined, firstEvent]);
    const wholeName = JSON.stringify([firstEvent]);
    // The path finds it even if the first row was edited, which must be refused and not taken for a new file.
    const pathNames = path === undefined ? [] : [JSON.stringify([key, path])];
    this.#reserve(eventName, input);
    // Another process must not publish the same input meanwhile. Between atomic loads, the file's receipt sees to that.
    const [byEvent, byPath] = await this.#find([eventName, ...pathNames], this.#sightings);
    const [whole] = await this.#find([wholeName], this.#isEarly && key === undefined ? this.#sightings : undefined);
    const [keyless] = await this.#find([keylessName]);
    const resumeAt = this.#replaces || (byEvent?.isFinished && isKnownByBytes) ? undefined : byEvent;
    if (resumeAt) await this.#checkResumable(input, resumeAt);
    else if (!this.#replaces && byPath?.isFinished === false) throw changedSincePublished(input, byPath);
    // A rerun that forgot its key must find the checkpoint too, but not at the cost of another load's.
    const takesKeyless = key !== undefined && (!keyless || keyless.isFinished || keyless.key === key);
    const names = [eventName, ...pathNames, ...(takesKeyless ? [keylessName] : [])];
    const wholeRows = whole?.rows ?? 0;
    return {
      resumeAt,
      wholeRows,
      mark: (checkpoint) => this.#put(names, checkpoint),
      markWhole: (rows, range) =>
        // A replacement by the corrected file settles what that file left unfinished.
        this.#put([wholeName, ...(byPath?.isFinished === false ? pathNames : [])], {
          rows: Math.max(rows, wholeRows),
          fingerprint: NO_EVENTS,
          range,
          isFinished: true,
        }),
    };
  }

  close(): void {
    for (const [name, reader] of this.#readers) if (reader === this) this.#readers.delete(name);
  }

  #reserve(name: string, input: LoadInput): void {
    if ((this.#readers.get(name) ?? this) !== this) {
      throw new TallyError(
        'UNAVAILABLE',
        `${input.name} begins like the input of a load that is still running. ` +
          'Try again when that has ended, or give a new --key if these are other events.',
      );
    }
    this.#readers.set(name, this);
  }

  async #find(names: readonly string[], sightings?: Sightings): Promise<(StoredCheckpoint | undefined)[]> {
    const stored = await this.#receipts.find(names, sightings);
    return names.map((name, index) => this.#own.get(name) ?? stored[index]);
  }

  #put(names: readonly string[], checkpoint: Checkpoint): Records {
    const stored = { ...checkpoint, key: this.#key, generation: this.#writer.services.catalog.current.generation };
    for (const name of names) this.#own.set(name, stored);
    return (generation) => this.#receipts.entries(names, { ...stored, generation });
  }

  async #checkResumable(
    input: LoadInput,
    { rows, range, isFinished, key, generation }: StoredCheckpoint,
  ): Promise<void> {
    const published = `The first ${figure(rows)} rows of ${input.name} were published by an earlier load`;
    if (!isFinished && key !== this.#key) {
      throw new TallyError(
        'CONFLICT',
        `${published} with --key ${quote(key)}. Give that key to resume, or a new one to add every row again.`,
      );
    }
    if (await wasRemovedSince(this.#writer.services.catalog.store, this.#writer.dataset.name, generation, range)) {
      throw new TallyError(
        'CONFLICT',
        `${published}, but events in their time range have been removed since. ` +
          'Give a new --key to add every row again, or use --replace.',
      );
    }
  }
}
