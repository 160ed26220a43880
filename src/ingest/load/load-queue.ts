import pLimit from 'p-limit';
import { KEYS } from '../../catalog/keys.js';
import { decodeRecord, encodeRecord } from '../../catalog/records.js';
import { badInput, limitExceeded, quote, TallyError } from '../../model/errors.js';
import { encodeKey, prefixRange } from '../../model/key-codec.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { IngestServices } from '../workshop.js';
import { checkLoadOptions, type LoadPhase, type LoadRequest, type LoadResult, type LoadSettings } from './request.js';
import { runLoad } from './run-load.js';

export const LOAD_HISTORY_MAX = 1000;
const STREAMING_LOADS_MAX = 4;
const FILES_LISTED_MAX = 100;

export type LoadState = 'QUEUED' | 'RUNNING' | 'SUCCEEDED' | 'FAILED' | 'CANCELLED';

export interface LoadRecord {
  readonly id: number;
  readonly dataset: string;
  readonly files: readonly string[];
  readonly createdMs: number;
  state: LoadState;
  phase?: LoadPhase;
  share?: number;
  /** Read so far while it runs, and added once it has ended. */
  events: number;
  error?: string;
  result?: LoadResult;
}

export interface SubmittedLoad {
  readonly record: LoadRecord;
  readonly outcome: Promise<LoadResult>;
}

const recordKey = (id: number): Buffer => encodeKey([...KEYS.loads, id]);

/** Runs loads in the order in which they came, and keeps the history of the latest. */
export class LoadQueue {
  readonly #services: IngestServices;
  /** Oldest first. */
  readonly #records: LoadRecord[];
  readonly #open = new Map<number, { readonly cancel: AbortController; readonly ended: Promise<unknown> }>();
  readonly #inTurn = pLimit(1);
  /** A stream that is published early may never end, so it does not hold up files. */
  readonly #streaming = pLimit(STREAMING_LOADS_MAX);

  static async open(services: IngestServices): Promise<LoadQueue> {
    const records: LoadRecord[] = [];
    for await (const [, bytes] of services.catalog.store.scan(prefixRange(KEYS.loads))) {
      const record = decodeRecord<LoadRecord>(bytes, 'the record of a load');
      const wasCutOff = record.state === 'QUEUED' || record.state === 'RUNNING';
      const error = 'tallyql stopped before this load was known to have ended. Run it again: nothing will count twice.';
      records.push(wasCutOff ? { ...record, state: 'FAILED', phase: undefined, error } : record);
    }
    return new LoadQueue(services, records);
  }

  private constructor(services: IngestServices, records: LoadRecord[]) {
    this.#services = services;
    this.#records = records;
  }

  /** Newest first. */
  latest(count: number): LoadRecord[] {
    if (count < 0) throw badInput(`first is ${count}. Give a number from 0 up.`);
    return this.#records.toReversed().slice(0, count);
  }

  /** Bad options are refused here. Anything else that goes wrong rejects `outcome`, and shows in the record. */
  submit(writer: DatasetWriter, request: LoadRequest): SubmittedLoad {
    const settings = checkLoadOptions(writer.dataset, request.options);
    this.#services.closing.throwIfAborted();
    const { openLoads } = this.#services.limits;
    if (this.#open.size >= openLoads)
      throw limitExceeded(`${openLoads} loads are running or waiting. Try again when some have ended.`);
    const record: LoadRecord = {
      id: (this.#records.at(-1)?.id ?? 0) + 1,
      dataset: writer.dataset.name,
      files: request.inputs.slice(0, FILES_LISTED_MAX).map(({ name }) => name),
      createdMs: Date.now(),
      state: 'QUEUED',
      events: 0,
    };
    this.#records.push(record);
    const cancel = new AbortController();
    const signal = request.signal ? AbortSignal.any([request.signal, cancel.signal]) : cancel.signal;
    const outcome = this.#run(writer, { ...request, signal }, settings, record);
    this.#open.set(record.id, {
      cancel,
      ended: outcome.catch(() => undefined).finally(() => this.#open.delete(record.id)),
    });
    return { record, outcome };
  }

  /** Resolves once the load has ended and its scratch is gone. One that had already ended stays as it was. */
  async cancel(id: string): Promise<LoadRecord> {
    const record = this.#records.find((candidate) => String(candidate.id) === id);
    if (!record) throw badInput(`There is no load with the id ${quote(id)}. The query "loads" lists them.`);
    const open = this.#open.get(record.id);
    open?.cancel.abort(new TallyError('CONFLICT', 'The load was cancelled.'));
    await open?.ended;
    return record;
  }

  async idle(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ ended }) => ended));
  }

  async #run(
    writer: DatasetWriter,
    request: LoadRequest & { signal: AbortSignal },
    settings: LoadSettings,
    record: LoadRecord,
  ): Promise<LoadResult> {
    let eventsPublished = 0;
    const onProgress: LoadRequest['onProgress'] = (progress) => {
      ({ eventsPublished } = progress);
      Object.assign(record, { phase: progress.phase, share: progress.share, events: progress.eventsRead });
      request.onProgress?.(progress);
    };
    const mayNeverEnd =
      Number.isFinite(settings.publishEvery) && request.inputs.some(({ sizeBytes }) => sizeBytes === undefined);
    const saved = this.#save(record);
    try {
      const result = await new Promise<LoadResult>((resolve, reject) => {
        request.signal.addEventListener('abort', () => record.state === 'QUEUED' && reject(request.signal.reason));
        const start = async (): Promise<LoadResult> => {
          request.signal.throwIfAborted();
          record.state = 'RUNNING';
          return runLoad(writer, { ...request, onProgress }, settings);
        };
        (mayNeverEnd ? this.#streaming : this.#inTurn)(start).then(resolve, reject);
      });
      Object.assign(record, { state: 'SUCCEEDED', events: result.events, share: 1, result });
      return result;
    } catch (error) {
      if (!(error instanceof TallyError) && !request.signal.aborted) this.#services.onFailure(error);
      const message =
        error instanceof TallyError ? error.message : 'An internal error occurred. The log has the details.';
      const state = request.signal.aborted ? 'CANCELLED' : 'FAILED';
      Object.assign(record, { state, events: eventsPublished, error: state === 'FAILED' ? message : undefined });
      throw error;
    } finally {
      record.phase = undefined;
      await saved;
      await this.#save(record);
    }
  }

  /** History is a convenience, so a failure to save it does not fail the load. */
  async #save(record: LoadRecord): Promise<void> {
    const forgotten = this.#records.splice(0, Math.max(0, this.#records.length - LOAD_HISTORY_MAX));
    await this.#services.catalog.store
      .commit({ put: [[recordKey(record.id), encodeRecord(record)]], remove: forgotten.map(({ id }) => recordKey(id)) })
      .catch(this.#services.onFailure);
  }
}
