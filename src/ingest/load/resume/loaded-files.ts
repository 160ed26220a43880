// Identifies a file by its digest and its key=value folders, so that loading it again adds nothing.

import { removalsSince } from '../../../catalog/dedup/removals.js';
import type { Records } from '../../../catalog/version/edit.js';
import { type TickRange, UNIT_MS } from '../../../model/time/time.js';
import { describeFolders, isSameFolders } from '../../../sources/io/folders.js';
import type { Input } from '../../../sources/split.js';
import { quote, TallyError } from '../../../util/errors.js';
import type { Batch } from '../../build/tasks/gather.js';
import type { LateDimension } from '../../delete/removed-rows.js';
import type { PublisherParts } from '../publisher.js';
import { type LoadedInput, LoadedInputs } from './loaded-inputs.js';

export const FILE_RECORD_TTL_MS = 3650 * UNIT_MS.DAY;

export const recordNameOf = (digest: string, key: string | undefined): string =>
  key === undefined ? digest : `${digest} ${key}`;

/** The error for a loaded input that has since lost events. Skipping and reloading could each be wrong. */
export function removedSince(opening: string): TallyError {
  return new TallyError(
    'CONFLICT',
    `${opening}, but some of its events have been removed since. To leave them out, leave this input out. ` +
      'To bring them back, load all the events of their time range with --replace. ' +
      'Loading it alone with a new --key adds every row, so those that remain count twice.',
  );
}

/** If the load has a retry key, only files that were loaded with that key count as loaded. */
export class LoadedFiles {
  readonly #parts: PublisherParts;
  readonly #records: LoadedInputs;

  constructor(parts: PublisherParts) {
    this.#parts = parts;
    this.#records = new LoadedInputs(parts, 'file', FILE_RECORD_TTL_MS);
  }

  find(digest: string, input: Pick<Input, 'folders'>): Promise<LoadedInput | undefined> {
    return this.#records.find(this.#nameOf(digest), input, this.#parts.readSet);
  }

  /** Whether this content is loaded, but only from folders that conflict with the input's key=value folders. */
  async isLoadedElsewhere(digest: string, input: Pick<Input, 'folders'>): Promise<boolean> {
    return (await this.#records.list(this.#nameOf(digest))).length > 0 && !(await this.find(digest, input));
  }

  /**
   * Throws if any of a loaded input's rows has been removed. `readRows` is called only if a removal overlaps the input
   * in time. The records then returned advance the input's generation, so the next load need not repeat the check.
   */
  async checkNotRemoved(
    digest: string,
    input: Input,
    loaded: LoadedInput,
    readRows: () => AsyncIterable<Batch> | Iterable<Batch>,
  ): Promise<Records | undefined> {
    const { writer, context, readSet } = this.#parts;
    const { generation, range } = loaded;
    const removals = await removalsSince(writer.services.catalog.store, writer.dataset, generation, range);
    if (removals.length === 0) return undefined;
    let rowsBefore = 0;
    for await (const batch of readRows()) {
      if (await context.run('findRemoved', { batch, removals, stored: loaded, rowsBefore }, batch.rows))
        throw removedSince(`${input.name} was loaded before`);
      rowsBefore += batch.rows;
    }
    const name = this.#nameOf(digest);
    return this.#records.put(name, { ...loaded }, await this.#records.list(name, readSet));
  }

  /** Returns the loaded-input records for the commit that publishes the file's last events. */
  async remember(
    digest: string,
    input: Input,
    range: TickRange,
    { lateDimensions, earlier }: { lateDimensions: readonly LateDimension[] | undefined; earlier?: LoadedInput },
  ): Promise<Records> {
    // Most rows of a repeated file are still those of the load that first stored it.
    const loaded = this.#records.make(input, range, { lateDimensions, ...(earlier && { load: earlier.load }) });
    const records: Records[] = [];
    for (const name of new Set([digest, this.#nameOf(digest)]))
      records.push(this.#records.put(name, loaded, await this.#records.list(name, this.#parts.readSet)));
    return (generation) => records.flatMap((make) => make(generation));
  }

  #nameOf(digest: string): string {
    return recordNameOf(digest, this.#parts.request.options.key);
  }
}

export function describeSkip({ name, folders = [] }: Pick<Input, 'name' | 'folders'>, loaded?: LoadedInput): string {
  if (!loaded || folders.length === 0 || isSameFolders(loaded.folders, folders))
    return `${name} is already loaded, so it adds nothing. Give a new --key to load it again.`;
  const earlier = loaded.folders?.length ? `under ${quote(describeFolders(loaded.folders))}` : 'with no folder values';
  return (
    `${name} is already loaded, so it adds nothing: the same bytes were loaded ${earlier}, which matches ` +
    `${quote(describeFolders(folders))}. Give a new --key if these are other events.`
  );
}
