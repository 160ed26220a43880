// One load, from its inputs to its last commit.
import { hash } from 'node:crypto';
import { Sightings } from '../../catalog/sightings.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { CommitSwap } from '../replacer.js';
import { keyConflict } from '../retry-keys.js';
import type { Batch } from '../tasks/gather.js';
import { Workshop } from '../workshop.js';
import { Checkpoints } from './checkpoints.js';
import { digesting, digestOf, watchForChange } from './digest.js';
import { datasetAsOf, type InputReceipt } from './input-receipts.js';
import { Intake } from './intake.js';
import { describeSkip, LoadedFiles } from './loaded-files.js';
import { parseInput } from './parse-input.js';
import { ProgressMeter } from './progress.js';
import { Publisher, type PublisherParts } from './publisher.js';
import type { LoadInput, LoadRequest, LoadResult, LoadSettings } from './request.js';

/** The longest that an early load holds rows back while its input is slow. */
const PUBLISH_AFTER_MS = 2000;

/** Resolves with `next`, or with nothing once `waitMs` have passed. A stream that is silent cannot hold up an abort. */
function within<Value>(next: Promise<Value>, waitMs: number, signal: AbortSignal): Promise<Value | undefined> {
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
  readonly #skipped: string[] = [];
  #rejected = 0;

  constructor(parts: PublisherParts) {
    this.#parts = parts;
    this.#publisher = new Publisher(parts);
    this.#files = new LoadedFiles(parts);
    this.#checkpoints = new Checkpoints(parts);
  }

  async run(): Promise<LoadResult> {
    const { writer, request, settings } = this.#parts;
    const { key, dryRun = false } = request.options;
    try {
      if (key === undefined || !(await this.#isRetry(key))) {
        const digests: string[] = [];
        for (const input of request.inputs) digests.push(await this.#addInput(input));
        if (key !== undefined)
          this.#publisher.vouch(() => writer.keys.entries([key], { digest: this.#keyDigest(digests) }));
        await this.#publisher.publish();
        if (dryRun && settings.replace) {
          this.#publisher.totals.removed = await writer.count(writer.dataset, {
            filter: true,
            range: settings.replace,
          });
        }
      }
    } finally {
      this.#publisher.close();
      this.#checkpoints.close();
    }
    await writer.services.catalog.freshen();
    const { version } = writer.services.catalog.current;
    return { ...this.#publisher.totals, rejected: this.#rejected, skipped: this.#skipped, version, dryRun };
  }

  #keyDigest(digests: readonly string[]): string {
    return hash('sha256', JSON.stringify(['load', this.#parts.settings.replace, digests.toSorted()]));
  }

  async #isRetry(key: string): Promise<boolean> {
    const { writer, request, workshop, sightings } = this.#parts;
    const [receipt] = await writer.keys.find([key], sightings);
    if (!receipt) return false;
    const digests: string[] = [];
    for (const input of request.inputs) digests.push(input.digest ?? (await digestOf(input, workshop.signal)));
    if (receipt.digest !== this.#keyDigest(digests)) throw keyConflict(key);
    for (const [index, input] of request.inputs.entries())
      if (await this.#files.isLoadedElsewhere(digests[index], input)) throw keyConflict(key);
    for (const input of request.inputs) this.#skip(input);
    return true;
  }

  #skip(input: LoadInput, receipt?: InputReceipt): void {
    this.#skipped.push(input.name);
    this.#parts.request.onNotice?.(describeSkip(input, receipt));
  }

  /** Skips the input if it is loaded. `readRows` gives its rows, for when some of them may have been removed. */
  async #skipIfLoaded(
    input: LoadInput,
    digest: string,
    readRows: (receipt: InputReceipt) => AsyncIterable<Batch> | Iterable<Batch>,
  ): Promise<boolean> {
    const receipt = this.#parts.settings.replace ? undefined : await this.#files.find(digest, input);
    if (!receipt) return false;
    const records = await this.#files.checkNotRemoved(digest, input, receipt, () => readRows(receipt));
    if (records) this.#publisher.vouch(records);
    this.#skip(input, receipt);
    return true;
  }

  /** A loaded input's good rows, as they were stored. What the first load said of it is not said again. */
  async *#reread(input: LoadInput, receipt: InputReceipt): AsyncGenerator<Batch> {
    const { writer, workshop, settings } = this.#parts;
    const request = { ...this.#parts.request, onNotice: undefined, onRejected: async () => undefined };
    const asLoaded = { ...input, folders: receipt.folders };
    const dataset = datasetAsOf(writer.dataset, receipt);
    for await (const { batch } of parseInput(workshop, { writer, request, settings }, asLoaded, dataset)) {
      yield batch;
      await workshop.discard([batch]);
    }
  }

  /** Gives the input's digest. */
  async #addInput(input: LoadInput): Promise<string> {
    const { workshop, meter } = this.#parts;
    const checkUnchanged = await watchForChange(input);
    const knownDigest = input.digest ?? (input.path ? await digestOf(input, workshop.signal) : undefined);
    if (knownDigest && (await this.#skipIfLoaded(input, knownDigest, (receipt) => this.#reread(input, receipt)))) {
      meter.read(input.sizeBytes ?? 0, 0);
      return knownDigest;
    }
    const source = knownDigest ? { input, digest: () => knownDigest } : digesting(input);
    const parts = { ...this.#parts, publisher: this.#publisher, checkpoints: this.#checkpoints };
    const intake = new Intake(parts, source.input, knownDigest !== undefined);
    await this.#read(source.input, intake);
    await checkUnchanged();
    const digest = source.digest();
    const { unpublished, range } = intake;
    if (!knownDigest && unpublished && (await this.#skipIfLoaded(input, digest, () => unpublished))) {
      await this.#publisher.giveBack(unpublished);
    } else if (range.from < range.to) {
      intake.finish();
      this.#publisher.vouch(await this.#files.remember(digest, input, range, intake.lateDimensions));
    }
    return digest;
  }

  async #read(input: LoadInput, intake: Intake): Promise<void> {
    const { writer, workshop, request, settings, meter } = this.#parts;
    const batches = parseInput(workshop, { writer, request, settings }, input);
    const isTimed = Number.isFinite(settings.publishEvery) && input.sizeBytes === undefined;
    let dueMs = Infinity;
    for (let next = batches.next(); ; ) {
      const step = await within(next, dueMs - performance.now(), workshop.signal);
      if (step?.done) return;
      if (step) {
        this.#rejected += step.value.badRecords.length;
        meter.read(step.value.inputBytes, step.value.batch.events);
        await intake.add(step.value);
      }
      if (!intake.isHeldBack && (!step || performance.now() >= dueMs)) await intake.publish();
      if (this.#publisher.isEmpty || !isTimed || intake.isHeldBack) dueMs = Infinity;
      else dueMs = Math.min(dueMs, performance.now() + PUBLISH_AFTER_MS);
      if (step) next = batches.next();
    }
  }
}

export function runLoad(writer: DatasetWriter, request: LoadRequest, settings: LoadSettings): Promise<LoadResult> {
  const { inputs, options, signal, onProgress } = request;
  const meter = new ProgressMeter(inputs, Number.isFinite(settings.publishEvery), onProgress);
  const sightings = new Sightings(writer.services.catalog.store);
  const run = (commitSwap?: CommitSwap): Promise<LoadResult> =>
    Workshop.use(writer.services, writer.dataset, { signal, workers: options.workers }, (workshop) =>
      new Load({ writer, workshop, request, settings, meter, sightings, commitSwap }).run(),
    );
  return settings.replace && !options.dryRun
    ? writer.replacer.replace({ filter: true, range: settings.replace }, run, signal)
    : run();
}
