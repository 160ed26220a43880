// How far an input that is published early has got. A rerun finds its checkpoint by its first record as it was sent,
// so it does not matter what the input is called, whether it is a stream, or what the definition has become.

import { ReadSet } from '../../../catalog/coordination/read-set.js';
import type { Records } from '../../../catalog/version/edit.js';
import type { Dataset } from '../../../model/schema/dataset.js';
import { type TickRange, UNIT_MS } from '../../../model/time/time.js';
import { foldersConflict } from '../../../sources/io/folders.js';
import { formatCount, quote, TallyError } from '../../../util/errors.js';
import type { DatasetWriter } from '../../dataset-writer.js';
import type { LateDimension } from '../../delete/removed-rows.js';
import type { Parsed } from '../parse-input.js';
import type { PublisherParts } from '../publisher.js';
import type { LoadInput } from '../request.js';
import { type Format1Checkpoint, Format1Checkpoints } from './format1-checkpoints.js';
import { type LoadedInput, LoadedInputs } from './loaded-inputs.js';

const CHECKPOINT_MEMORY_MS = 400 * UNIT_MS.DAY;

/** The input's first `rows` good rows are published. */
export interface Progress {
  readonly rows: number;
  /** The sum of their records' hashes. */
  readonly hashSum: number;
  /** Given if each of them has an event id: the id that will be forgotten first. */
  readonly oldestId: string | undefined;
  readonly isFinished: boolean;
}

type Mark = Progress & Pick<LoadedInput, 'lateDimensions'> & { readonly isStream?: boolean };
type Detail = Mark & { readonly key: string | undefined };
export type Checkpoint = (LoadedInput & Detail) | Format1Checkpoint;

/** What earlier loads left for one input, and the means to leave the same for later ones. */
export interface InputHistory {
  /** The published part, which must be passed over. */
  readonly resumeAt?: Checkpoint;
  /** A published part that need not be passed over, since all its event ids are remembered. */
  readonly coveredByIds?: Checkpoint;
  /** The most rows of any input that began with the same record and was published at once. */
  readonly wholeRows: number;
  readonly lateDimensions: readonly LateDimension[] | undefined;
  mark(range: TickRange, progress: Progress): Records;
  /** For an input that is published at once, whose records are not worth hashing. */
  markWhole(range: TickRange, rows: number): Records;
}

/** The inputs that are being read. Two loads of one input would both go on from the same checkpoint. */
const READERS = new WeakMap<DatasetWriter, Map<string, Checkpoints>>();

export function describePublished(input: LoadInput, { rows }: Checkpoint): string {
  return `The first ${formatCount(rows)} rows of ${input.name} were published by an earlier load`;
}

export function changedSincePublished(input: LoadInput, checkpoint: Checkpoint): TallyError {
  return new TallyError(
    'CONFLICT',
    `${describePublished(input, checkpoint)}, and have changed since. ` +
      'Put them back to resume, correct their time range with --replace, or give a new --key to add every row again.',
  );
}

function lateDimensionsAfter({ rows, dimensions, lateDimensions = [] }: Checkpoint, dataset: Dataset): LateDimension[] {
  const gained = dataset.dimensions.filter(({ name }) => dimensions && !dimensions.includes(name));
  return [...lateDimensions, ...gained.map(({ name }): LateDimension => [name, rows])];
}

/** The checkpoints as one load sees them. */
export class Checkpoints {
  readonly #parts: PublisherParts;
  readonly #key: string | undefined;
  readonly #records: LoadedInputs<Detail>;
  readonly #format1: Format1Checkpoints;
  readonly #readers: Map<string, Checkpoints>;

  constructor(parts: PublisherParts) {
    const { writer, request } = parts;
    this.#parts = parts;
    this.#key = request.options.key;
    this.#records = new LoadedInputs(writer, 'checkpoint', CHECKPOINT_MEMORY_MS);
    this.#format1 = new Format1Checkpoints(parts, CHECKPOINT_MEMORY_MS);
    this.#readers = READERS.get(writer) ?? new Map();
    READERS.set(writer, this.#readers);
  }

  /**
   * `first` holds the input's first good row. `starts` are the hashes of its first record and of that row: a bad
   * record may be deleted before a rerun, or become good. A finished input is known by its bytes, unless it is a
   * stream that must be published before it ends.
   */
  async follow(
    input: LoadInput,
    first: Parsed,
    starts: readonly number[],
    isKnownByBytes: boolean,
  ): Promise<InputHistory> {
    const { settings, readSet } = this.#parts;
    const key = this.#key;
    const path = input.path ?? input.senderPath;
    const startNames = starts.map((start) => JSON.stringify([key, start]));
    const keylessNames = starts.map((start) => JSON.stringify([undefined, start]));
    const wholeNames = starts.map((start) => JSON.stringify([start]));
    // The path finds it even if the first row was edited, which must be refused and not taken for a new file.
    const pathNames = path === undefined ? [] : [JSON.stringify([key, path])];
    for (const name of startNames) this.#reserve(name, input);
    const format1 = await this.#format1.find(input, first);
    // Another process must not publish the same input meanwhile. Between atomic loads, the file's receipt sees to that.
    const byStart = (await this.#find(startNames, input, readSet)) ?? format1?.byStart;
    const byPath = (await this.#find(pathNames, input, readSet)) ?? format1?.byPath;
    const watchesWhole = Number.isFinite(settings.publishEvery) && key === undefined;
    const whole = await this.#find(wholeNames, { ...input, folders: [] }, watchesWhole ? readSet : undefined);
    const wholeRows = Math.max(whole?.rows ?? 0, format1?.wholeRows ?? 0);

    // A stream also ends when its producer dies between two rows, so a longer input may be the whole of it.
    const isSettled = byStart?.isFinished && isKnownByBytes && !('isStream' in byStart && byStart.isStream);
    const resumable = isSettled ? undefined : byStart;
    const earlier = settings.replace ? undefined : (resumable ?? (byPath?.isFinished === false ? byPath : undefined));
    const isCoveredByIds = earlier !== undefined && (await this.#isRemembered(earlier.oldestId));
    if (earlier && !isCoveredByIds) this.#checkResumable(input, earlier, earlier === resumable);

    // A rerun that forgot its key must find the checkpoint too, but not at the cost of another load's.
    const keyless = key === undefined ? undefined : await this.#find(keylessNames, input);
    const takesKeyless = key !== undefined && (!keyless || keyless.isFinished || keyless.key === key);
    const put = await this.#writerOf([...startNames, ...pathNames, ...(takesKeyless ? keylessNames : [])], input);
    // A replacement by the corrected file settles what that file left unfinished.
    const putWhole = await this.#writerOf([...wholeNames, ...(byPath?.isFinished === false ? pathNames : [])], {
      ...input,
      folders: [],
    });
    const lateDimensions = earlier && lateDimensionsAfter(earlier, this.#parts.writer.dataset);
    return {
      ...(isCoveredByIds ? { coveredByIds: earlier } : { resumeAt: earlier }),
      wholeRows,
      lateDimensions,
      mark: (range, progress) => {
        const records = put(range, { ...progress, lateDimensions, isStream: !isKnownByBytes });
        const retired = earlier === format1?.byStart ? (format1?.retire() ?? []) : [];
        return (generation) => [...records(generation), ...retired];
      },
      markWhole: (range, rows) =>
        putWhole(range, { rows: Math.max(rows, wholeRows), hashSum: 0, oldestId: undefined, isFinished: true }),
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

  /** An unfinished checkpoint comes before a finished one. */
  async #find(
    names: readonly string[],
    input: LoadInput,
    readSet?: ReadSet,
  ): Promise<(LoadedInput & Detail) | undefined> {
    const found = await Promise.all(names.map((name) => this.#records.find(name, input, readSet)));
    return found.find((checkpoint) => checkpoint?.isFinished === false) ?? found.find(Boolean);
  }

  /** A name keeps the unfinished checkpoints of other folders, but only the last finished one, so its list is short. */
  async #writerOf(names: readonly string[], input: LoadInput): Promise<(range: TickRange, progress: Mark) => Records> {
    const lists = await Promise.all(names.map((name) => this.#records.list(name)));
    const others = lists.map((list) =>
      list.filter(({ isFinished, folders }) => !isFinished && foldersConflict(folders, input.folders)),
    );
    return (range, progress) => {
      const receipt = this.#records.make(input, range, { ...progress, key: this.#key });
      const records = names.map((name, index) => this.#records.put(name, receipt, others[index]));
      return (generation) => records.flatMap((make) => make(generation));
    };
  }

  async #isRemembered(id: string | undefined): Promise<boolean> {
    const { ids, services } = this.#parts.writer;
    if (!ids || id === undefined) return false;
    return (await ids.statesOf([id], new ReadSet(services.catalog.store))).get(id) === 'seen';
  }

  #checkResumable(input: LoadInput, checkpoint: Checkpoint, beginsAlike: boolean): void {
    if (!beginsAlike) throw changedSincePublished(input, checkpoint);
    if (checkpoint.isFinished || checkpoint.key === this.#key) return;
    throw new TallyError(
      'CONFLICT',
      `${describePublished(input, checkpoint)} with --key ${quote(checkpoint.key)}. ` +
        'Give that key to resume, or a new one to add every row again.',
    );
  }
}
