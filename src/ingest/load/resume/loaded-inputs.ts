// Stores loaded-input records. Equal content under `customer=a/` and `customer=b/` counts as two inputs, so each name
// holds a list of records.

import type { ReadSet } from '../../../catalog/coordination/read-set.js';
import { IdempotencyRecords, type RecordKind } from '../../../catalog/dedup/idempotency-records.js';
import { namesIn } from '../../../catalog/stored-names.js';
import type { Records } from '../../../catalog/version/edit.js';
import type { Dataset } from '../../../model/schema/dataset.js';
import { namesOf } from '../../../model/schema/layout.js';
import type { TickRange } from '../../../model/time/time.js';
import { type FolderValues, foldersConflict, isSameFolders } from '../../../sources/io/folders.js';
import type { Input } from '../../../sources/split.js';
import { formatCount, limitExceeded } from '../../../util/errors.js';
import type { DatasetWriter } from '../../dataset-writer.js';
import type { StoredDimensions } from '../../delete/removed-rows.js';
import type { PublisherParts } from '../publisher.js';
import type { LoadStamp } from './undone-loads.js';

type Parts = Pick<PublisherParts, 'writer' | 'undone' | 'stamp'>;

const LIST_LENGTH_MAX = 10_000;

export interface LoadedInput extends StoredDimensions, LoadStamp {
  /** The generation that published the input's events. */
  generation: number;
  readonly range: TickRange;
  /** Records written in format 1 lack `folders`, `dimensions` and `measures`. */
  readonly folders?: FolderValues;
  readonly measures?: readonly string[];
}

/** The dataset without the fields added since the input was loaded, which the input may lack or not fit. */
export function datasetAsOf(dataset: Dataset, { dimensions, measures }: LoadedInput): Dataset {
  return {
    ...dataset,
    dimensions: dataset.dimensions.filter(({ name }) => dimensions?.includes(name) ?? true),
    measures: measures
      ? dataset.measures.filter(({ name }) => measures.includes(name))
      : dataset.measures.map((measure) => ({ ...measure, required: false })),
  };
}

function renamed<Loaded extends LoadedInput>(loaded: Loaded, rename: (name: string) => string): Loaded {
  return {
    ...loaded,
    dimensions: loaded.dimensions?.map(rename),
    measures: loaded.measures?.map(rename),
    lateDimensions: loaded.lateDimensions?.map(([name, rows]) => [rename(name), rows]),
  };
}

/** One load's view of the records, including those that it has not committed yet. */
export class LoadedInputs<Detail extends object = object> {
  readonly #parts: Parts;
  readonly #writer: DatasetWriter;
  /** Format 1 stored a single record instead of a list. */
  readonly #records: IdempotencyRecords<(LoadedInput & Detail) | readonly (LoadedInput & Detail)[]>;
  readonly #own = new Map<string, readonly (LoadedInput & Detail)[]>();

  constructor(parts: Parts, kind: RecordKind, keepMs: number) {
    const { writer } = parts;
    this.#parts = parts;
    this.#writer = writer;
    this.#records = new IdempotencyRecords(writer.services.catalog.store, writer.dataset.name, kind, keepMs);
  }

  async list(name: string, readSet?: ReadSet): Promise<readonly (LoadedInput & Detail)[]> {
    const list =
      this.#own.get(name) ??
      ([(await this.#records.find([name], readSet))[0] ?? []].flat() as (LoadedInput & Detail)[]).map((record) =>
        renamed(record, namesIn(this.#writer.dataset).toCurrent),
      );
    return list.filter((record) => !this.#parts.undone.frees(record));
  }

  /** The record with the same folders, or else the newest whose folders do not conflict with the input's. */
  async find(
    name: string,
    { folders }: Pick<Input, 'folders'>,
    readSet?: ReadSet,
  ): Promise<(LoadedInput & Detail) | undefined> {
    const matches = (await this.list(name, readSet)).filter((record) => !foldersConflict(record.folders, folders));
    return matches.find((record) => isSameFolders(record.folders, folders)) ?? matches.at(-1);
  }

  /** A record for events that the next commit publishes. */
  make({ folders }: Input, range: TickRange, detail: Detail): LoadedInput & Detail {
    const { dataset, services } = this.#writer;
    const { generation } = services.catalog.current;
    const fields = { dimensions: namesOf(dataset.dimensions), measures: namesOf(dataset.measures) };
    return { generation, range, folders, ...fields, load: this.#parts.stamp.load, ...detail };
  }

  /** Adds `record` to `others`, replacing any with the same folders. Returns the entries for the next commit. */
  put(name: string, record: LoadedInput & Detail, others: readonly (LoadedInput & Detail)[]): Records {
    const list = [...others.filter((other) => !isSameFolders(other.folders, record.folders)), record];
    if (list.length > LIST_LENGTH_MAX) {
      throw limitExceeded(
        `More than ${formatCount(LIST_LENGTH_MAX)} files differ only in their key=value folders. ` +
          'Write those values into the files as columns.',
      );
    }
    this.#own.set(name, list);
    return (generation) => {
      record.generation = generation;
      record.duplicates ??= this.#parts.stamp.duplicates;
      const latest = this.#own.get(name) ?? [];
      // Only the last change to a list is written, or a load of n equal files would write n lists.
      if (latest.at(-1) !== record) return [];
      const { toStored } = namesIn(this.#writer.dataset);
      return this.#records.entries(
        [name],
        latest.map((each) => renamed(each, toStored)),
      );
    };
  }
}
