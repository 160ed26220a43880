// Queues this process's loads, starts them in order of arrival, and handles their status and cancellation.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { raiseLimitHint } from '../../model/limits.js';
import { badInput, limitExceeded, quote, TallyError } from '../../util/errors.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { IngestServices } from '../services.js';
import {
  cancellationKey,
  isOpen,
  LOAD_HISTORY_MAX,
  type LoadRecord,
  outcomeOf,
  savedLoads,
  saveLoad,
} from './load-history.js';
import { checkLoadOptions, type LoadRequest, type LoadResult, type LoadSettings } from './request.js';
import { runLoad } from './run-load.js';
import { Turn, takingTurns } from './turn.js';

/** On a shared store, a load saves its progress and looks for a cancellation this often. */
const POLL_INTERVAL_MS = 1000;
const STREAMING_LOADS_MAX = 4;
const FILES_LISTED_MAX = 100;

export interface SubmittedLoad {
  readonly record: LoadRecord;
  readonly outcome: Promise<LoadResult>;
  /** A folder for the submitter's own scratch files. It is emptied after a crash. */
  readonly scratchRoot: string;
}

interface OpenLoad {
  readonly record: LoadRecord;
  readonly cancel: AbortController;
  readonly ended: Promise<unknown>;
  readonly identities: ReadonlySet<string>;
}

const cancelled = (): TallyError => new TallyError('CONFLICT', 'The load was cancelled.');

/** The digests and the retry key by which a repeat of this load is known before it starts. */
function identitiesOf({ dataset }: DatasetWriter, { inputs, options: { key } }: LoadRequest): string[] {
  const names = key === undefined ? inputs.flatMap(({ digest }) => digest ?? []) : [`key ${key}`];
  return names.map((name) => `${dataset.name} ${name}`);
}

function undoingOf({ dataset }: DatasetWriter, { options }: LoadRequest): LoadRecord['undoing'] {
  if (options.dryRun) return 'dryRun';
  if (options.amend || options.replace !== undefined) return options.amend ? 'amended' : 'replaced';
  return dataset.keepsEvents ? 'possible' : 'rolledUp';
}

export class LoadQueue {
  readonly #services: IngestServices;
  readonly #open = new Map<string, OpenLoad>();
  readonly #mutex = pLimit(1);
  /** A stream that is published early may never end, so such loads have their own queue and do not block files. */
  readonly #streaming = pLimit(STREAMING_LOADS_MAX);
  #newest: LoadRecord | undefined;

  static async open(services: IngestServices): Promise<LoadQueue> {
    const [newest] = await savedLoads(services.catalog.store, 1);
    return new LoadQueue(services, newest);
  }

  private constructor(services: IngestServices, newest: LoadRecord | undefined) {
    this.#services = services;
    this.#newest = newest;
  }

  /** Whether none of this process's loads is running or waiting. */
  get isIdle(): boolean {
    return ![...this.#open.values()].some(({ record }) => isOpen(record));
  }

  /** The loads of every process, newest first. */
  async latest(count: number): Promise<LoadRecord[]> {
    if (count < 0) throw badInput(`first is ${count}. Give a number from 0 up.`);
    const { catalog } = this.#services;
    const wanted = Math.min(count, LOAD_HISTORY_MAX);
    const own = [...this.#open.values()].map(({ record }) => record);
    const saved = (await savedLoads(catalog.store, wanted)).filter(({ id }) => !own.some((load) => load.id === id));
    await catalog.refreshIfStale();
    const others = await Promise.all(saved.map((record) => outcomeOf(catalog, record)));
    return [...own, ...others].sort((a, b) => b.createdMs - a.createdMs).slice(0, wanted);
  }

  async named(id: string): Promise<LoadRecord> {
    const record = (await this.latest(LOAD_HISTORY_MAX)).find((candidate) => candidate.id === id);
    if (record) return record;
    throw badInput(`There is no load with the id ${quote(id)}. The query "loads" lists them.`);
  }

  /**
   * Throws at once for bad options or a full queue. Later failures reject `outcome` and show in the record. None of the
   * request's functions is called before this returns.
   */
  submit(writer: DatasetWriter, request: LoadRequest): SubmittedLoad {
    const settings = checkLoadOptions(writer.dataset, request.options);
    this.#services.closing.throwIfAborted();
    const { openLoads } = this.#services.limits;
    if (this.#open.size >= openLoads)
      throw limitExceeded(
        `${openLoads} loads are running or waiting. Try again when some have ended, ${raiseLimitHint('openLoads')}`,
      );
    const { catalog, scratchRoot } = this.#services;
    const activity = catalog.begin();
    const record: LoadRecord = {
      // Sequential ids would cost a round trip on a shared store, so there the activity's id is used.
      id: catalog.store.isShared ? activity.id : String((Number(this.#newest?.id) || 0) + 1),
      activity: activity.id,
      dataset: writer.dataset.name,
      files: request.inputs.slice(0, FILES_LISTED_MAX).map(({ name }) => name),
      createdMs: Math.max(Date.now(), (this.#newest?.createdMs ?? 0) + 1),
      generation: catalog.current.generation,
      undoing: undoingOf(writer, request),
      state: 'QUEUED',
      events: 0,
    };
    this.#newest = record;
    const cancel = new AbortController();
    // AbortSignal.any would leak the request: Node keeps such a signal alive for as long as it has a listener.
    const forwardAbort = (): void => cancel.abort(request.signal?.reason);
    if (request.signal?.aborted) forwardAbort();
    request.signal?.addEventListener('abort', forwardAbort);
    const identities = identitiesOf(writer, request);
    // A repeat that overtook its slow original would be refused, so it waits and is then skipped. A replacement keeps
    // its place, since it would otherwise remove the events of loads that were submitted after it.
    const originals = [...this.#open.values()].filter(
      (load) => !settings.overwrites && identities.some((identity) => load.identities.has(identity)),
    );
    const outcome = this.#run(writer, { ...request, signal: cancel.signal }, settings, record, originals);
    const ended = outcome
      .catch(() => undefined)
      .finally(() => {
        this.#open.delete(record.id);
        request.signal?.removeEventListener('abort', forwardAbort);
        activity.end();
      });
    this.#open.set(record.id, { record, cancel, ended, identities: new Set(identities) });
    if (catalog.store.isShared) void this.#poll(record, cancel);
    return { record, outcome, scratchRoot };
  }

  /** Resolves once the load has ended and its scratch files are gone. A finished load is left unchanged. */
  async cancel(id: string): Promise<LoadRecord> {
    const own = this.#open.get(id);
    own?.cancel.abort(cancelled());
    if (own) return own.ended.then(() => own.record);
    const { catalog, closing } = this.#services;
    const record = await this.named(id);
    if (isOpen(record)) await catalog.write({ put: [[cancellationKey(record), Buffer.of(1)]] });
    await catalog.until(() => !catalog.isActive(record.activity), closing);
    return outcomeOf(catalog, record);
  }

  async idle(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ ended }) => ended));
  }

  async #run(
    writer: DatasetWriter,
    request: LoadRequest & { signal: AbortSignal },
    settings: LoadSettings,
    record: LoadRecord,
    originals: readonly OpenLoad[],
  ): Promise<LoadResult> {
    let eventsPublished = 0;
    const onProgress: LoadRequest['onProgress'] = (progress) => {
      ({ eventsPublished } = progress);
      Object.assign(record, { phase: progress.phase, share: progress.share, events: progress.eventsRead });
      request.onProgress?.(progress);
    };
    const mayNeverEnd =
      Number.isFinite(settings.publishEvery) && request.inputs.some(({ sizeBytes }) => sizeBytes === undefined);
    const turn = new Turn(mayNeverEnd ? this.#streaming : this.#mutex, request.signal);
    const saved = this.#save(record);
    try {
      if (originals.length > 0) await turn.unlessAborted(Promise.all(originals.map(({ ended }) => ended)));
      await turn.take();
      record.state = 'RUNNING';
      const result = await runLoad(writer, record, takingTurns({ ...request, onProgress }, turn), settings);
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
      turn.end();
      record.phase = undefined;
      await saved;
      await this.#save(record);
    }
  }

  async #poll(record: LoadRecord, cancel: AbortController): Promise<void> {
    const { catalog } = this.#services;
    while (await sleep(POLL_INTERVAL_MS, undefined, { ref: false }).then(() => isOpen(record))) {
      await this.#save(record);
      const [cancellation] = await catalog.store.getMany([cancellationKey(record)]).catch(() => []);
      if (cancellation) cancel.abort(cancelled());
    }
  }

  /** History is a convenience, so a failure to save it does not fail the load. */
  #save(record: LoadRecord): Promise<void> {
    return saveLoad(this.#services.catalog, record).catch(this.#services.onFailure);
  }
}
