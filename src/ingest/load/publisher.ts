import type { Activity } from '../../catalog/catalog.js';
import type { Records } from '../../catalog/edit.js';
import { holdingsOf } from '../../catalog/manifest.js';
import type { Sightings } from '../../catalog/sightings.js';
import { sumEvents } from '../../model/lists.js';
import { checkEventCount } from '../../model/rows.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { buildRuns } from '../pipeline.js';
import type { CommitSwap } from '../replacer.js';
import type { Batch } from '../tasks/gather.js';
import type { Workshop } from '../workshop.js';
import type { ProgressMeter } from './progress.js';
import type { LoadRequest, LoadSettings } from './request.js';

/** An early load publishes when this much is on scratch, however few rows that is. */
const PENDING_BYTES_MAX = 128 * 2 ** 20;

export interface PublisherParts {
  readonly writer: DatasetWriter;
  readonly workshop: Workshop;
  readonly request: LoadRequest;
  readonly settings: LoadSettings;
  readonly meter: ProgressMeter;
  /** The receipts on which the load decided what to skip. */
  readonly sightings: Sightings;
  /** Given for a replacement. */
  readonly commitSwap: CommitSwap | undefined;
}

/** Holds what a load has read but not published, and publishes it in one commit with the records that vouch for it. */
export class Publisher {
  readonly totals = { events: 0, removed: 0, duplicates: 0, segments: 0 };
  readonly #parts: PublisherParts;
  #batches: Batch[] = [];
  /** Counts the rows that were left out as duplicates too, so that publishing keeps in step with the input. */
  #rowsTaken = 0;
  #bytes = 0;
  #records: Records[] = [];
  #claim: Activity | undefined;
  #hasExplained = false;

  constructor(parts: PublisherParts) {
    this.#parts = parts;
  }

  /** The rows that may be taken before a publish is due. */
  get room(): number {
    return this.#parts.settings.publishEvery - this.#rowsTaken;
  }

  get isEmpty(): boolean {
    return this.#rowsTaken === 0;
  }

  get isDue(): boolean {
    return this.room <= 0 || (Number.isFinite(this.room) && this.#bytes >= PENDING_BYTES_MAX);
  }

  /** Takes a batch, less the rows whose event ids were seen before. Gives what it took. */
  async take(offered: Batch, eventIds: readonly (string | null)[] | undefined): Promise<Batch> {
    const { writer, workshop, settings } = this.#parts;
    let batch = offered;
    if (writer.ids && eventIds) {
      this.#claim ??= writer.services.catalog.begin();
      const keeps = await writer.ids.claim(eventIds, this.#claim);
      if (!settings.replace && keeps.includes(0)) {
        batch = await workshop.run('select', { batch: offered, keeps });
        await workshop.discard([offered]);
      }
    }
    this.totals.duplicates += offered.events - batch.events;
    this.#rowsTaken += offered.rows;
    this.#bytes += batch.bytes;
    this.#batches.push(batch);
    return batch;
  }

  /** Takes back unpublished batches. */
  async giveBack(batches: readonly Batch[]): Promise<void> {
    const returned = new Set(batches);
    this.#batches = this.#batches.filter((batch) => !returned.has(batch));
    await this.#parts.workshop.discard(batches);
  }

  /** Adds records to the next commit. */
  vouch(records: Records): void {
    this.#records.push(records);
  }

  async publish(): Promise<void> {
    const { writer, workshop, request, meter, commitSwap } = this.#parts;
    const events = sumEvents(this.#batches);
    if (request.options.dryRun) await workshop.discard(this.#batches);
    else if (commitSwap || events > 0 || this.#records.length > 0) await this.#commit();
    this.totals.events += events;
    if (!request.options.dryRun) meter.eventsPublished = this.totals.events;
    meter.enter('publishing');
    this.#batches = [];
    this.#records = [];
    this.#rowsTaken = 0;
    this.#bytes = 0;
    // A dry run upholds no claim, so it keeps one open to know the ids that it has met.
    if (request.options.dryRun) return;
    this.close();
    if (Number.isFinite(this.room)) await writer.catchUp();
  }

  close(): void {
    this.#claim?.end();
    this.#claim = undefined;
  }

  async #commit(): Promise<void> {
    const { writer, workshop, request, settings, meter, sightings, commitSwap } = this.#parts;
    const { dataset, ids, services } = writer;
    const { runs } = holdingsOf(services.catalog.current, dataset.name);
    checkEventCount(sumEvents([...this.#batches, ...runs.all]));
    const add = await buildRuns(workshop, { declared: settings.declared, mayRefuse: true }, this.#batches, {
      onArranged: ({ reasons }) => {
        if (!this.#hasExplained) for (const reason of reasons) request.onNotice?.(reason);
        this.#hasExplained = true;
      },
      onProgress: (phase, share) => meter.built(phase, share),
    });
    meter.enter('publishing');
    const records: Records = (generation) => [
      ...this.#records.flatMap((make) => make(generation)),
      ...(ids && this.#claim ? ids.uphold(this.#claim) : []),
    ];
    if (commitSwap) this.totals.removed = await commitSwap(workshop, { add, records, sightings });
    else await workshop.commit({ add, records, sightings });
    this.totals.segments += add.reduce((sum, { segments }) => sum + segments.length, 0);
  }
}
