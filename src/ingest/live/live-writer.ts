// Appends a dataset's mutations to the log with group commit: those that arrive during one sync share the next.
import type { Catalog } from '../../catalog/catalog.js';
import { ReadSet, ReadSetConflict } from '../../catalog/coordination/read-set.js';
import type { IdempotencyRecords } from '../../catalog/dedup/idempotency-records.js';
import { concatRows } from '../../columnar/concat.js';
import { filterRows } from '../../columnar/row-operations.js';
import type { Rows } from '../../columnar/rows.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { Entry } from '../../store/store.js';
import { TallyError } from '../../util/errors.js';
import { contestedId, type EventIds, type IdState } from '../dedup/event-ids.js';
import { keyConflict, type RetryKeyRecord } from '../dedup/retry-keys.js';
import type { Events } from './event-input.js';

const GROUP_ROWS_MAX = 50_000;
const WAITING_ROWS_MAX = 1_000_000;

export interface IngestResult {
  readonly accepted: number;
  readonly duplicates: number;
  readonly version: number;
}

interface QueuedMutation extends Events {
  readonly key: string | undefined;
  resolve(result: IngestResult): void;
  reject(error: unknown): void;
}

export interface LiveWriterParts {
  readonly catalog: Catalog;
  readonly dataset: Dataset;
  readonly keys: IdempotencyRecords<RetryKeyRecord>;
  readonly ids: EventIds | undefined;
  /**
   * Throws to refuse a mutation. Retries bypass it: a refused retry would be resent under a new key and count twice.
   */
  readonly checkNew: (rows: Rows) => void;
  /** Waits while flushing or compaction is far behind, and rejects if that takes too long. */
  readonly waitForCapacity: () => Promise<void> | undefined;
}

/** The retry keys and event ids already used, in the store or by earlier mutations of the same group. */
interface DedupState {
  readonly digestOfKey: Map<string, string | undefined>;
  readonly stateOfId: Map<string, IdState>;
  readonly newIds: string[];
}

/** The rows of a mutation that are to be stored, or undefined if it repeats a key. */
function admit(
  { key, keyName, digest, rows, ids }: QueuedMutation,
  seen: DedupState,
  { checkNew }: LiveWriterParts,
): Rows | undefined {
  const earlier = keyName === undefined ? undefined : seen.digestOfKey.get(keyName);
  if (earlier === digest) return undefined;
  if (earlier !== undefined) throw keyConflict(key as string);
  checkNew(rows);
  const contested = ids?.find((id) => id !== null && seen.stateOfId.get(id) === 'contested');
  if (contested) throw contestedId(contested);
  if (keyName !== undefined) seen.digestOfKey.set(keyName, digest);
  if (!ids) return rows;
  return filterRows(rows, (row) => {
    const id = ids[row];
    if (id === null) return true;
    if (seen.stateOfId.get(id) === 'seen') return false;
    seen.stateOfId.set(id, 'seen');
    seen.newIds.push(id);
    return true;
  });
}

export class LiveWriter {
  readonly #parts: LiveWriterParts;
  readonly #queue: QueuedMutation[] = [];
  #waitingRows = 0;
  #draining: Promise<void> | undefined;

  constructor(parts: LiveWriterParts) {
    this.#parts = parts;
  }

  append(events: Events, key: string | undefined): Promise<IngestResult> {
    if (this.#waitingRows >= WAITING_ROWS_MAX) {
      throw new TallyError(
        'UNAVAILABLE',
        'Too many events are waiting to be written. Nothing was stored; try again shortly.',
      );
    }
    this.#waitingRows += events.rows.length;
    return new Promise((resolve, reject) => {
      this.#queue.push({ ...events, key, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    const { ids, waitForCapacity } = this.#parts;
    while (this.#queue.length > 0) {
      const group = this.#takeGroup();
      try {
        await waitForCapacity();
        await (ids ? ids.mutex(() => this.#writeRetryingConflicts(group)) : this.#writeRetryingConflicts(group));
      } catch (error) {
        for (const waiting of group) waiting.reject(error);
      }
    }
    this.#draining = undefined;
  }

  #takeGroup(): QueuedMutation[] {
    let size = 0;
    let rows = 0;
    while (size < this.#queue.length && rows < GROUP_ROWS_MAX) rows += this.#queue[size++].rows.length;
    this.#waitingRows -= rows;
    return this.#queue.splice(0, size);
  }

  /** If another process used one of the group's keys or ids first, the group is deduplicated again. */
  async #writeRetryingConflicts(group: readonly QueuedMutation[]): Promise<void> {
    for (;;) {
      try {
        return await this.#write(group);
      } catch (error) {
        if (!(error instanceof ReadSetConflict)) throw error;
      }
    }
  }

  async #write(group: readonly QueuedMutation[]): Promise<void> {
    const { catalog, dataset, keys, ids } = this.#parts;
    const names = group.flatMap(({ keyName }) => keyName ?? []);
    const readSet = new ReadSet(catalog.store);
    const keyRecords = await keys.find(names, readSet);
    const seen: DedupState = {
      digestOfKey: new Map(names.map((name, index) => [name, keyRecords[index]?.digest])),
      stateOfId: ids
        ? await ids.statesOf(
            group.flatMap((waiting) => waiting.ids ?? []),
            readSet,
          )
        : new Map(),
      newIds: [],
    };
    const admitted = new Map<QueuedMutation, Rows>();
    const refusals = new Map<QueuedMutation, unknown>();
    const records: Entry[] = [];
    for (const waiting of group) {
      try {
        const rows = admit(waiting, seen, this.#parts);
        if (rows?.length) admitted.set(waiting, rows);
        if (rows && waiting.keyName) records.push(...keys.entries([waiting.keyName], { digest: waiting.digest }));
      } catch (error) {
        refusals.set(waiting, error);
      }
    }
    if (admitted.size > 0) {
      const rows = concatRows([...admitted.values()], dataset);
      await catalog.append(dataset, rows, records.concat(ids?.entries(seen.newIds) ?? []), readSet);
    } else {
      if (records.length > 0 && !(await catalog.write({ expect: readSet.expectations, put: records })))
        throw new ReadSetConflict();
      // Duplicates are about to be acknowledged, so their originals must be visible here, whichever process wrote them.
      await catalog.refreshIfStale();
    }
    const { version } = catalog.current;
    for (const [waiting, error] of refusals) waiting.reject(error);
    // Reply only after the commit, since a duplicate's original may be in this same group.
    for (const waiting of group) {
      const accepted = admitted.get(waiting)?.length ?? 0;
      waiting.resolve({ accepted, duplicates: waiting.rows.length - accepted, version });
    }
  }
}
