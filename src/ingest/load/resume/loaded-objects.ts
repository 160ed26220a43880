// Remembers which files each object in S3 held, so that a later load need not fetch it to find that they are loaded.
// Whether they still count as loaded is decided by the files' own records.
import pMap from 'p-map';
import { IdempotencyRecords } from '../../../catalog/dedup/idempotency-records.js';
import { removalsSince } from '../../../catalog/dedup/removals.js';
import type { Input } from '../../../sources/split.js';
import type { Entry } from '../../../store/store.js';
import { TallyError } from '../../../util/errors.js';
import type { DatasetWriter } from '../../dataset-writer.js';
import type { LoadOptions } from '../request.js';
import { FILE_RECORD_TTL_MS, recordNameOf } from './loaded-files.js';
import { type LoadedInput, LoadedInputs } from './loaded-inputs.js';
import type { UndoneLoads } from './undone-loads.js';

const LOOKUPS_AT_ONCE = 32;

export type ObjectName = Pick<Input, 'name' | 'version'>;

export interface ObjectFile extends Pick<Input, 'folders'> {
  readonly digest: string;
  readonly hasEvents: boolean;
}

interface ObjectRecord {
  readonly version: string;
  readonly files: readonly ObjectFile[];
}

export class LoadedObjects {
  readonly #writer: DatasetWriter;
  readonly #undone: UndoneLoads;
  readonly #options: LoadOptions;
  readonly #records: IdempotencyRecords<ObjectRecord>;
  readonly #files: LoadedInputs;

  constructor(writer: DatasetWriter, undone: UndoneLoads, options: LoadOptions) {
    this.#writer = writer;
    this.#undone = undone;
    this.#options = options;
    this.#records = new IdempotencyRecords(
      writer.services.catalog.store,
      writer.dataset.name,
      'object',
      FILE_RECORD_TTL_MS,
    );
    this.#files = new LoadedInputs({ writer, undone, stamp: {} }, 'file', FILE_RECORD_TTL_MS);
  }

  /** For each input, its files if the load can skip it unread, which a replacement or an amendment never does. */
  filesIfLoaded(inputs: readonly ObjectName[]): Promise<(readonly ObjectFile[] | undefined)[]> {
    const { amend, replace } = this.#options;
    const find = async (input: ObjectName): Promise<readonly ObjectFile[] | undefined> => {
      const record = amend || replace !== undefined ? undefined : await this.#recordOf(input);
      if (!record || record.version !== input.version) return undefined;
      for (const file of record.files)
        if (file.hasEvents && !(await this.#isWhole(await this.#loaded(file)))) return undefined;
      return record.files;
    };
    return pMap(inputs, find, { concurrency: LOOKUPS_AT_ONCE });
  }

  /** The entries that record an object which has been read. It throws if the object restates events that are stored. */
  async remember(input: ObjectName, files: readonly ObjectFile[]): Promise<Entry[]> {
    // A manifest gives no file, and is read each time for what it says of the others.
    if (input.version === undefined || files.length === 0) return [];
    const { amend, replace, key } = this.#options;
    const mayDouble = !amend && replace === undefined && key === undefined && !this.#writer.ids;
    for (const earlier of (mayDouble && (await this.#recordOf(input))?.files) || []) {
      if (files.some(({ digest }) => digest === earlier.digest) || !(await this.#loaded(earlier))) continue;
      throw new TallyError(
        'CONFLICT',
        `${input.name} has been overwritten since it was loaded, so its events may count twice. Load all of their time ` +
          'range with --replace, or if they are other events, load this object alone with a new --key.',
      );
    }
    return this.#records.entries([this.#nameOf(input)], { version: input.version, files });
  }

  #nameOf({ name }: ObjectName): string {
    return JSON.stringify([name, this.#options.sheet]);
  }

  async #recordOf(input: ObjectName): Promise<ObjectRecord | undefined> {
    return input.version === undefined ? undefined : (await this.#records.find([this.#nameOf(input)]))[0];
  }

  #loaded(file: ObjectFile): Promise<LoadedInput | undefined> {
    return this.#files.find(recordNameOf(file.digest, this.#options.key), file);
  }

  /** False if it may have lost events since, which only its rows can tell. */
  async #isWhole(loaded: LoadedInput | undefined): Promise<boolean> {
    if (!loaded || this.#undone.mayHaveTakenFrom(loaded)) return false;
    const { services, dataset } = this.#writer;
    return (await removalsSince(services.catalog.store, dataset, loaded.generation, loaded.range)).length === 0;
  }
}
