// Appends a dataset's mutations to the log with group commit: those that arrive during one sync share the next.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Catalog } from '../../catalog/catalog.js';
import { ReadSet, ReadSetConflict } from '../../catalog/coordination/read-set.js';
import type { IdempotencyRecords } from '../../catalog/dedup/idempotency-records.js';
import { concatStrings } from '../../columnar/byte-strings.js';
import { concatRows } from '../../columnar/concat.js';
import { hashIds, IdTable } from '../../columnar/id-table.js';
import { keptOf, withOrigin } from '../../columnar/kept-events.js';
import type { Rows } from '../../columnar/rows.js';
import { QUOTAS_MAX } from '../../model/quota.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { withWriteOutcome } from '../../store/outage.js';
import type { Entry } from '../../store/store.js';
import { TallyError } from '../../util/errors.js';
import { type Steps, TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { EventIds } from '../dedup/event-ids.js';
import { keyConflict, type RetryKeyRecord } from '../dedup/retry-keys.js';
import type { ScopeReader } from '../scope-reader.js';
import type { WriteFence } from '../write-fence.js';
import { type Admission, type Admitted, type IdClaims, refusedAgain } from './admission.js';
import type { Events, RejectedEvent } from './event-input.js';
import { type HeldQuota, QuotaLedger } from './quota-ledger.js';

const GROUP_ROWS_MAX = 50_000;
const WAITING_ROWS_MAX = 1_000_000;
const RETRY_PAUSE_MS_MAX = 8;

export interface IngestResult {
  readonly accepted: number;
  readonly duplicates: number;
  /** Given if bad events are skipped. */
  readonly rejected?: readonly RejectedEvent[];
  readonly version: number;
}

/** Records that are stored with some events, such as how far their source has been read. */
export interface Checkpoint {
  /** Throws if the events must not be stored. The commit applies only if what it read is unchanged. */
  check(readSet: ReadSet): Promise<void>;
  entries(rejected: readonly RejectedEvent[]): Entry[];
}

interface QueuedMutation extends Omit<Events, 'pieces'> {
  readonly rows: Rows;
  readonly key: string | undefined;
  readonly quotas: readonly HeldQuota[];
  readonly checkpoint: Checkpoint | undefined;
  resolve(result: IngestResult): void;
  reject(error: unknown): void;
}

export interface LiveWriterParts {
  readonly catalog: Catalog;
  readonly dataset: Dataset;
  readonly keys: IdempotencyRecords<RetryKeyRecord>;
  readonly ids: EventIds | undefined;
  readonly fence: WriteFence;
  readonly reader: ScopeReader;
  readonly admission: () => Admission;
  /** Waits while flushing or compaction is far behind, and rejects if that takes too long. */
  readonly waitForCapacity: () => Promise<void> | undefined;
}

/** Gives the claims for a mutation, from the number of the group's rows that come before it. */
type ClaimsFrom = (rowsBefore: number) => IdClaims;

async function lookUpIds(ids: EventIds, group: readonly QueuedMutation[], readSet: ReadSet): Promise<ClaimsFrom> {
  const hashed = hashIds(concatStrings(group.map(({ rows }) => keptOf(rows).ids)));
  const isUsed = await ids.reading(readSet, (version) => ids.find(version, hashed));
  const table = new IdTable(hashed);
  // All rows with one id share the flag of the first of them.
  return (rowsBefore) => ({
    claim(row) {
      const first = table.firstRowOf(rowsBefore + row);
      if (isUsed[first] === 1) return false;
      isUsed[first] = 1;
      return true;
    },
    release(row) {
      isUsed[table.firstRowOf(rowsBefore + row)] = 0;
    },
  });
}

function* charge(
  ledger: QuotaLedger,
  { quotas, rows: sent }: QueuedMutation,
  { rows, release }: Admitted,
): Steps<void> {
  // A retry by ids stores nothing, and must not be refused because later events have passed the quota.
  if (rows.length === 0 && sent.length > 0) return;
  try {
    yield* ledger.charge(rows, quotas);
  } catch (error) {
    release();
    throw error;
  }
}

function allRejected({ rejected }: QueuedMutation, refused: readonly RejectedEvent[]): RejectedEvent[] {
  return [...rejected, ...refused].sort((a, b) => a.index - b.index);
}

export class LiveWriter {
  readonly #parts: LiveWriterParts;
  readonly #queue: QueuedMutation[] = [];
  #waitingRows = 0;
  #draining: Promise<void> | undefined;

  constructor(parts: LiveWriterParts) {
    this.#parts = parts;
  }

  append(
    { pieces, ...events }: Events,
    key: string | undefined,
    quotas: readonly HeldQuota[] = [],
    checkpoint?: Checkpoint,
  ): Promise<IngestResult> {
    if (this.#waitingRows >= WAITING_ROWS_MAX) {
      throw new TallyError(
        'UNAVAILABLE',
        'Too many events are waiting to be written. Nothing was stored; try again shortly.',
      );
    }
    const rows = pieces.length === 1 ? pieces[0] : concatRows(pieces, this.#parts.dataset);
    this.#waitingRows += rows.length;
    return new Promise((resolve, reject) => {
      this.#queue.push({ ...events, rows, key, quotas, checkpoint, resolve, reject });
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
        for (const waiting of group) waiting.reject(withWriteOutcome(error));
      }
    }
    this.#draining = undefined;
  }

  #takeGroup(): QueuedMutation[] {
    let size = 0;
    let rows = 0;
    // Each of a group's events is tested against each of its quotas.
    for (let quotas = 0; size < this.#queue.length && rows < GROUP_ROWS_MAX && quotas < QUOTAS_MAX; size++) {
      rows += this.#queue[size].rows.length;
      quotas += this.#queue[size].quotas.length;
    }
    this.#waitingRows -= rows;
    return this.#queue.splice(0, size);
  }

  /** If another process used one of the group's keys first, or passed the fence, the group is judged again. */
  async #writeRetryingConflicts(group: readonly QueuedMutation[]): Promise<void> {
    const { ids, fence } = this.#parts;
    const isFenced = ids !== undefined || group.some(({ quotas }) => quotas.length > 0);
    for (let attempt = 0; ; attempt++) {
      // A random pause keeps processes from losing to each other in step.
      if (attempt > 1) await sleep(Math.random() * RETRY_PAUSE_MS_MAX);
      try {
        const write = (): Promise<void> => this.#write(group);
        return await (isFenced ? fence.attempt(attempt, write) : write());
      } catch (error) {
        if (!(error instanceof ReadSetConflict)) throw error;
      }
    }
  }

  /** Undefined if the group has no quota. With ids, their lookup has already watched the fence and caught up. */
  async #readLedger(group: readonly QueuedMutation[], readSet: ReadSet): Promise<QuotaLedger | undefined> {
    const { catalog, dataset, ids, fence, reader } = this.#parts;
    const quotas = group.flatMap((waiting) => waiting.quotas);
    if (quotas.length === 0) return undefined;
    if (!ids) await fence.watch(readSet).then(() => catalog.refreshIfStale());
    return QuotaLedger.read(reader, dataset, quotas);
  }

  async #write(group: readonly QueuedMutation[]): Promise<void> {
    const { catalog, dataset, keys, ids, fence } = this.#parts;
    const names = group.flatMap(({ keyName }) => keyName ?? []);
    const readSet = new ReadSet(catalog.store);
    const keyRecords = await keys.find(names, readSet);
    const recordOfKey = new Map(names.map((name, index) => [name, keyRecords[index]]));
    const claimsFrom = ids && (await lookUpIds(ids, group, readSet));
    const ledger = await this.#readLedger(group, readSet);
    const timeSlicer = ledger && new TimeSlicer();
    const admission = this.#parts.admission();
    const admitted = new Map<QueuedMutation, Rows>();
    const rejectedOf = new Map<QueuedMutation, RejectedEvent[]>();
    const refusals = new Map<QueuedMutation, unknown>();
    const records: Entry[] = [];
    let rowsBefore = 0;
    for (const waiting of group) {
      const { key, keyName, digest, checkpoint } = waiting;
      const claims = claimsFrom?.(rowsBefore);
      rowsBefore += waiting.rows.length;
      const earlier = keyName === undefined ? undefined : recordOfKey.get(keyName);
      try {
        // A retry is not judged anew, or it could be refused, be sent again under a new key, and count twice.
        if (earlier?.digest === digest) {
          rejectedOf.set(waiting, refusedAgain(earlier.refused ?? [], waiting));
          continue;
        }
        if (earlier !== undefined) throw keyConflict(key as string);
        if (checkpoint) await checkpoint.check(readSet);
        const verdict = admission.admit(waiting.rows, waiting, claims);
        if (ledger) await timeSlicer?.run(charge(ledger, waiting, verdict));
        const { rows, rejected, refused } = verdict;
        if (rows.length > 0) admitted.set(waiting, rows);
        rejectedOf.set(waiting, rejected);
        for (const entry of checkpoint?.entries(allRejected(waiting, rejected)) ?? []) records.push(entry);
        if (keyName === undefined) continue;
        const record = refused.length > 0 ? { digest, refused } : { digest };
        recordOfKey.set(keyName, record);
        records.push(...keys.entries([keyName], record));
      } catch (error) {
        refusals.set(waiting, error);
      }
    }
    if (admitted.size > 0) {
      const rows = withOrigin(concatRows([...admitted.values()], dataset), { arrivedMs: Date.now(), load: null });
      await catalog.append(dataset, rows, ids || ledger ? [...records, fence.entry()] : records, readSet);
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
      const refused = rejectedOf.get(waiting) ?? [];
      const rejected = waiting.positions && allRejected(waiting, refused);
      waiting.resolve({ accepted, duplicates: waiting.rows.length - accepted - refused.length, rejected, version });
    }
  }
}
