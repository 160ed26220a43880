// Runs one load, from reading its inputs to its last commit.
import { hash } from 'node:crypto';
import { ReadSet } from '../../catalog/coordination/read-set.js';
import { Members } from '../../sources/archives/members.js';
import { BuildContext } from '../build/build-context.js';
import type { Batch } from '../build/tasks/gather.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { keyConflict } from '../dedup/retry-keys.js';
import type { CommitSwap } from '../delete/replacer.js';
import { InputTracker } from './input-tracker.js';
import type { LoadRecord } from './load-history.js';
import { likelyRows, parseInput } from './parse-input.js';
import { ProgressMeter } from './progress.js';
import { Publisher, type PublisherParts } from './publisher.js';
import type { LoadInput, LoadRequest, LoadResult, LoadSettings } from './request.js';
import { Checkpoints } from './resume/checkpoints.js';
import { digesting, digestOf, watchForChange } from './resume/digest.js';
import { describeSkip, LoadedFiles } from './resume/loaded-files.js';
import { datasetAsOf, type LoadedInput } from './resume/loaded-inputs.js';
import { LoadedObjects, type ObjectFile } from './resume/loaded-objects.js';
import { UndoneLoads } from './resume/undone-loads.js';

/** The longest that an early load buffers rows from a slow stream before publishing them. */
const PUBLISH_AFTER_MS = 2000;
const PREFETCHED_INPUTS = 8;

/** Resolves with `next`, or with undefined after `waitMs`. Rejects on abort, even if `next` never settles. */
function withTimeout<Value>(next: Promise<Value>, waitMs: number, signal: AbortSignal): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    const timer = Number.isFinite(waitMs) ? setTimeout(() => resolve(undefined), waitMs).unref() : undefined;
    signal.addEventListener('abort', abort);
    if (signal.aborted) abort();
    next.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    });
  });
}

class Load {
  readonly #parts: PublisherParts;
  readonly #publisher: Publisher;
  readonly #files: LoadedFiles;
  readonly #checkpoints: Checkpoints;
  readonly #objects: LoadedObjects;
  readonly #skipped: string[] = [];
  #rejected = 0;

  constructor(parts: PublisherParts) {
    this.#parts = parts;
    this.#publisher = new Publisher(parts);
    this.#files = new LoadedFiles(parts);
    this.#checkpoints = new Checkpoints(parts);
    this.#objects = new LoadedObjects(parts.writer, parts.undone, parts.request.options);
  }

  async run(): Promise<LoadResult> {
    const { writer, context, request, record, stamp } = this.#parts;
    if (request.inputs.some(({ sizeBytes }) => likelyRows(sizeBytes) > context.services.inlineRows))
      context.wakeWorkers();
    const { key, dryRun = false } = request.options;
    try {
      if (key === undefined || !(await this.#isRetry(key))) {
        const digests = (await this.#addInputs()).map(({ digest }) => digest);
        if (key !== undefined)
          this.#publisher.stage(() => writer.keys.entries([key], { ...stamp, digest: this.#keyDigest(digests) }));
        await this.#publisher.publish({ isLast: true });
      }
    } finally {
      this.#checkpoints.close();
    }
    await writer.services.catalog.refreshIfStale();
    const { version } = writer.services.catalog.current;
    const undoable = record.undoing === 'possible' && this.#publisher.totals.events > 0;
    return {
      id: record.id,
      undoable,
      ...this.#publisher.totals,
      rejected: this.#rejected,
      skipped: this.#skipped,
      version,
      dryRun,
    };
  }

  #keyDigest(digests: readonly string[]): string {
    const { request, settings } = this.#parts;
    return hash(
      'sha256',
      JSON.stringify([request.options.amend ? 'amend' : 'load', settings.replace, digests.toSorted()]),
    );
  }

  async #isRetry(key: string): Promise<boolean> {
    const { writer, request, context, readSet, undone } = this.#parts;
    const [earlier] = await writer.keys.find([key], readSet);
    if (!earlier || undone.frees(earlier)) return false;
    const members = this.#members(undefined);
    const files: Omit<ObjectFile, 'hasEvents'>[] = [];
    for (const [index, known] of (await this.#objects.filesIfLoaded(request.inputs)).entries()) {
      files.push(...(known ?? []));
      for await (const file of known ? [] : (members.of(request.inputs[index]) as AsyncIterable<LoadInput>))
        files.push({ digest: file.digest ?? (await digestOf(file, context.signal)), folders: file.folders });
    }
    if (earlier.digest !== this.#keyDigest(files.map(({ digest }) => digest))) throw keyConflict(key);
    if (undone.mayHaveTakenFrom(earlier)) return false;
    for (const file of files) if (await this.#files.isLoadedElsewhere(file.digest, file)) throw keyConflict(key);
    for (const input of request.inputs) this.#skip(input);
    return true;
  }

  #skip(input: LoadInput, loaded?: LoadedInput): void {
    this.#skipped.push(input.name);
    this.#parts.request.onNotice?.(describeSkip(input, loaded));
  }

  /**
   * Skips the input if it is already loaded. `readRows` supplies its rows, to check that none was removed. If it has to
   * be read again because its duplicates may have gone with an undone load, returns the record of its earlier load.
   */
  async #skipIfLoaded(
    input: LoadInput,
    digest: string,
    readRows: (loaded: LoadedInput) => AsyncIterable<Batch> | Iterable<Batch>,
  ): Promise<boolean | LoadedInput> {
    const loaded = this.#parts.settings.overwrites ? undefined : await this.#files.find(digest, input);
    if (!loaded) return false;
    const records = await this.#files.checkNotRemoved(digest, input, loaded, () => readRows(loaded));
    if (this.#parts.undone.mayHaveTakenFrom(loaded)) return loaded;
    if (records) this.#publisher.stage(records);
    this.#skip(input, loaded);
    return true;
  }

  /** Parses a loaded input's good rows as they were stored, without repeating its notices or rejected records. */
  async *#reread(input: LoadInput, loaded: LoadedInput): AsyncGenerator<Batch> {
    const { writer, context, settings } = this.#parts;
    const request = { ...this.#parts.request, onNotice: undefined, onRejected: async () => undefined };
    const asLoaded = { ...input, folders: loaded.folders };
    const dataset = datasetAsOf(writer.dataset, loaded);
    for await (const { batch } of parseInput(context, { writer, request, settings }, asLoaded, dataset)) {
      yield batch;
      await context.discard([batch]);
    }
  }

  #members(onNotice: LoadRequest['onNotice']): Members {
    const { context, request } = this.#parts;
    const { scratchDir, signal, services } = context;
    const options = { limits: services.limits, scratchDir, signal, sheet: request.options.sheet };
    return new Members(request.inputs, { ...options, onNotice: (message) => onNotice?.(message) });
  }

  /** Reads or skips each input, and returns the files that they hold. */
  async #addInputs(): Promise<ObjectFile[]> {
    const { request, meter } = this.#parts;
    const members = this.#members(request.onNotice);
    const loaded = await this.#objects.filesIfLoaded(request.inputs);
    const unread = request.inputs.filter((_, index) => !loaded[index]);
    const all: (readonly ObjectFile[])[] = [];
    let read = 0;
    for (const [index, input] of request.inputs.entries()) {
      if (loaded[index]) {
        this.#skip(input);
        meter.read(input.sizeBytes ?? 0, 0);
        all.push(loaded[index]);
        continue;
      }
      for (const next of unread.slice(++read, read + PREFETCHED_INPUTS)) next.prefetch?.();
      const files: ObjectFile[] = [];
      for await (const file of members.of(input)) files.push(await this.#addFile(file));
      const entries = await this.#objects.remember(input, files);
      if (entries.length > 0) this.#publisher.stage(() => entries);
      all.push(files);
    }
    return all.flat();
  }

  async #addFile(input: LoadInput): Promise<ObjectFile> {
    const { folders } = input;
    const { context, meter } = this.#parts;
    const checkUnchanged = await watchForChange(input);
    const knownDigest = input.digest ?? (input.path ? await digestOf(input, context.signal) : undefined);
    let known =
      !!knownDigest && (await this.#skipIfLoaded(input, knownDigest, (loaded) => this.#reread(input, loaded)));
    if (knownDigest && known === true) {
      meter.read(input.sizeBytes ?? 0, 0);
      return { digest: knownDigest, folders, hasEvents: true };
    }
    this.#publisher.isRepeating = known !== false;
    const source = knownDigest ? { input, digest: () => knownDigest } : digesting(input);
    const parts = { ...this.#parts, publisher: this.#publisher, checkpoints: this.#checkpoints };
    const tracker = new InputTracker(parts, source.input, knownDigest !== undefined);
    await this.#read(source.input, tracker);
    await checkUnchanged();
    const digest = source.digest();
    const { unpublished, range } = tracker;
    if (!knownDigest && unpublished) {
      known = await this.#skipIfLoaded(input, digest, () => unpublished);
      if (known === true) await this.#publisher.withdraw(unpublished);
      else if (known) this.#publisher.markRepeated(unpublished);
    }
    if (known !== true && range.from < range.to) {
      tracker.finish();
      const detail = { lateDimensions: tracker.lateDimensions, earlier: known || undefined };
      this.#publisher.stage(await this.#files.remember(digest, input, range, detail));
    }
    return { digest, folders, hasEvents: range.from < range.to };
  }

  async #read(input: LoadInput, tracker: InputTracker): Promise<void> {
    const { writer, context, request, settings, meter } = this.#parts;
    const batches = parseInput(context, { writer, request, settings }, input);
    const isTimed = Number.isFinite(settings.publishEvery) && input.sizeBytes === undefined;
    let dueMs = Infinity;
    for (let next = batches.next(); ; ) {
      const step = await withTimeout(next, dueMs - performance.now(), context.signal);
      if (step?.done) return;
      if (step) {
        this.#rejected += step.value.badRecords.length;
        meter.read(step.value.inputBytes, step.value.batch.events);
        await tracker.add(step.value);
      }
      if (!tracker.isHeldBack && (!step || performance.now() >= dueMs)) await tracker.publish();
      if (this.#publisher.isEmpty || !isTimed || tracker.isHeldBack) dueMs = Infinity;
      else dueMs = Math.min(dueMs, performance.now() + PUBLISH_AFTER_MS);
      if (step) next = batches.next();
    }
  }
}

export async function runLoad(
  writer: DatasetWriter,
  record: LoadRecord,
  request: LoadRequest,
  settings: LoadSettings,
): Promise<LoadResult> {
  const { inputs, options, subject, signal, onProgress } = request;
  const meter = new ProgressMeter(inputs, Number.isFinite(settings.publishEvery), onProgress);
  const { store } = writer.services.catalog;
  const readSet = new ReadSet(store);
  const undone = await UndoneLoads.read(store, writer.dataset.name);
  const parts = { writer, record, stamp: { load: record.activity }, undone, request, settings, meter, readSet };
  const run = (commitSwap?: CommitSwap): Promise<LoadResult> =>
    BuildContext.use(writer.services, writer.dataset, { signal, workers: options.workers }, (context) =>
      new Load({ ...parts, context, commitSwap }).run(),
    );
  if (!settings.replace || options.dryRun) return run();
  return writer.replacer.replace('replace', { filter: true, range: settings.replace }, run, {
    signal,
    change: { kind: 'REPLACE', subject },
    expectRemoved: options.expectRemoved,
  });
}
