// One load, from its inputs to its last commit.
import { hash } from 'node:crypto';
import { Sightings } from '../../catalog/sightings.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { CommitSwap } from '../replacer.js';
import { keyConflict } from '../retry-keys.js';
import { Workshop } from '../workshop.js';
import { Checkpoints } from './checkpoints.js';
import { digesting, digestOf, LoadedFiles, watchForChange } from './content.js';
import { Intake } from './intake.js';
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
    const { writer, request, sightings } = parts;
    this.#files = new LoadedFiles(writer.services.catalog.store, writer.dataset.name, request.options.key, sightings);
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
    for (const input of request.inputs) this.#skip(input);
    return true;
  }

  #skip({ name }: LoadInput): void {
    this.#skipped.push(name);
    this.#parts.request.onNotice?.(`${name} is already loaded, so it adds nothing. Give a new --key to load it again.`);
  }

  /** Gives the input's digest. */
  async #addInput(input: LoadInput): Promise<string> {
    const { workshop, settings, meter } = this.#parts;
    const skipsRepeats = !settings.replace;
    const checkUnchanged = await watchForChange(input);
    const knownDigest = input.digest ?? (input.path ? await digestOf(input, workshop.signal) : undefined);
    if (skipsRepeats && knownDigest && (await this.#files.has(knownDigest, input.name))) {
      this.#skip(input);
      meter.read(input.sizeBytes ?? 0, 0);
      return knownDigest;
    }
    const source = knownDigest ? { input, digest: () => knownDigest } : digesting(input);
    const parts = { ...this.#parts, publisher: this.#publisher, checkpoints: this.#checkpoints };
    const intake = new Intake(parts, source.input, knownDigest !== undefined);
    await this.#read(source.input, intake);
    await checkUnchanged();
    intake.checkEnd();
    const digest = source.digest();
    if (skipsRepeats && !knownDigest && intake.unpublished && (await this.#files.has(digest, input.name))) {
      this.#skip(input);
      await this.#publisher.giveBack(intake.unpublished);
    } else if (intake.range.from < intake.range.to) {
      intake.markFinished();
      this.#publisher.vouch(this.#files.remember(digest, intake.range));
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
