// Authorization: the only path from a resolver or a route to the engine. Every method that reads or writes data begins
// with `#requireUnpinned` or `#requireScopeAndPin`.
import { latestChanges } from '../../catalog/change-log.js';
import type { AmendRequest } from '../../ingest/correct/amend-events.js';
import { closePeriod } from '../../ingest/correct/close-period.js';
import { undoLoad } from '../../ingest/correct/undo-load.js';
import { type VoidRequest, voidEvents } from '../../ingest/correct/void-events.js';
import type { Ingested } from '../../ingest/dataset-writer.js';
import type { ChangeResult } from '../../ingest/delete/change-request.js';
import { type EraseRequest, eraseEvents } from '../../ingest/delete/erase-events.js';
import { type ReplaceRequest, replaceEvents } from '../../ingest/delete/replace-events.js';
import type { SourceStatus } from '../../ingest/kafka/consumer.js';
import type { Reject } from '../../ingest/kafka/offsets.js';
import type { EventInput, Sender } from '../../ingest/live/event-input.js';
import type { LoadRecord } from '../../ingest/load/load-history.js';
import type { SubmittedLoad } from '../../ingest/load/load-queue.js';
import type { LoadOptions, LoadRequest } from '../../ingest/load/request.js';
import { LoadedObjects, type ObjectName } from '../../ingest/load/resume/loaded-objects.js';
import { UndoneLoads } from '../../ingest/load/resume/undone-loads.js';
import type { Change } from '../../model/change.js';
import { readFilter } from '../../model/filter/filter-input.js';
import { type QuotaInput, readQuotas } from '../../model/quota.js';
import type { Dataset, Field } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { reachOf } from '../../query/gauges/gauge-checks.js';
import { type FieldUse, sessionOfCount } from '../../query/paging/count-version.js';
import { type CountArguments, readSelection, type Selection } from '../../query/plan/selection.js';
import { CountResult } from '../../query/result/count-result.js';
import { type DatasetSummary, summarise } from '../../query/result/summary.js';
import type { Session } from '../../query/session.js';
import { andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import type { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import { backUp } from '../admin/backup.js';
import { type ExportRequest, exportText } from '../admin/export.js';
import { createSnapshot, dropSnapshot, listSnapshots, type SnapshotSummary } from '../admin/snapshots.js';
import { type EngineStats, readStats } from '../admin/stats.js';
import { type Verified, verifyStore } from '../admin/verify.js';
import type { Engine } from '../engine.js';
import { type ExampleEvent, findExampleEvent } from '../example-event.js';
import type { Watcher } from '../watchers/watchers.js';
import { countEach, type EachKey, type KeyCounter } from './count-each.js';
import type { Grant, TokenScope } from './grant.js';
import { forbidden, internalField, Pin, type PinSummary } from './pin.js';
import { PinnedCountResult, withPlainCursor } from './pinned-result.js';
import { amendKeepingUnseen } from './unseen-values.js';

/** Notified of writes, for logs and metrics. */
export interface WriteObserver {
  onAdded(dataset: string, by: 'ingest' | 'replace' | 'amend', events: number, duplicates: number): void;
  onLoad(load: SubmittedLoad): void;
}

export interface CountSubscription {
  /** Answers on the request's version, or on the cursor's if there is one. */
  answer(): PromiseOrValue<CountResult>;
  /** `showsVersion` says that a field such as `plan` is selected, which changes even if no matching event does. */
  watcher(showsVersion: boolean, onChange: () => void): Watcher;
}

/** Pinned tokens get version 0, since the real one would reveal other customers' activity. */
async function hidingVersion<Result extends { version: number }>(
  change: Promise<Result>,
  pin: Pin | undefined,
): Promise<Result> {
  return pin ? { ...(await change), version: 0 } : change;
}

/** What one request may do with the engine, under its caller's grant. */
export class Access {
  readonly #engine: Engine;
  readonly #grant: Grant;
  readonly #observer: WriteObserver | undefined;
  readonly #isAbandoned: (() => boolean) | undefined;
  #session: Session | undefined;
  #timeSlicer: TimeSlicer | undefined;
  #ownsMemory = true;

  constructor(engine: Engine, grant: Grant, observer?: WriteObserver, isAbandoned?: () => boolean) {
    this.#engine = engine;
    this.#grant = grant;
    this.#observer = observer;
    this.#isAbandoned = isAbandoned;
  }

  /** It is made on first use, and lasts until `release`. */
  get timeSlicer(): TimeSlicer {
    this.#timeSlicer ??= this.#engine.beginRequest(this.#grant.tokenId, this.#isAbandoned);
    return this.#timeSlicer;
  }

  /** Goes on with a request that began earlier. Its memory outlasts `release`, since the response is yet to be sent. */
  continueWith(timeSlicer: TimeSlicer): void {
    this.#timeSlicer = timeSlicer;
    this.#ownsMemory = false;
  }

  /** Await this before a read. Returns undefined if no refresh is needed. */
  refreshIfStale(): Promise<void> | undefined {
    return this.#engine.refreshIfStale();
  }

  count(dataset: Dataset, args: CountArguments, fieldUse: FieldUse): PromiseOrValue<CountResult> {
    const pin = this.#requireScopeAndPin('read', 'Counting', dataset);
    return this.#answer(this.#select(dataset, args, pin), fieldUse, pin, false);
  }

  countEach(dataset: Dataset, args: CountArguments, fieldUse: FieldUse, each: EachKey): PromiseOrValue<KeyCounter> {
    const pin = this.#requireScopeAndPin('read', 'Counting', dataset);
    return countEach(this.#select(dataset, args, pin), each, pin, {
      one: (key) => this.count(dataset, { ...args, [each.dimension]: key }, fieldUse),
      all: (selection) => this.#answer(selection, fieldUse, pin, false),
    });
  }

  /** Call it before giving any figure or value of the field. */
  checkOpen(field: Field): void {
    if (field.isInternal && this.#grant.pins) throw internalField(field);
  }

  watch(dataset: Dataset, args: CountArguments, fieldUse: FieldUse): CountSubscription {
    const pin = this.#requireScopeAndPin('read', 'Counting', dataset);
    const selection = this.#select(dataset, args, pin);
    return {
      answer: () => this.#answer(selection, fieldUse, pin, true),
      watcher: (showsVersion, onChange) => {
        if (selection.asOf !== undefined) return this.#engine.watchers.createForSnapshots(onChange);
        // A pinned token is refused those fields. Any change may end a cursor's version.
        const seesEveryChange = (showsVersion && !pin) || fieldUse.laterPages.length > 0;
        const scope = { filter: selection.filter, range: reachOf(selection, fieldUse.gauges) };
        return this.#engine.watchers.create(selection.dataset, seesEveryChange ? undefined : scope, onChange);
      },
    };
  }

  export(request: ExportRequest, onRolledUp?: (events: number) => void): AsyncGenerator<string> {
    const pin = this.#requireScopeAndPin('read', 'An export', this.#engine.dataset(request.dataset));
    return exportText(this.#engine, request, { timeSlicer: this.timeSlicer, pin, onRolledUp });
  }

  async ingest(
    dataset: Dataset,
    events: readonly EventInput[],
    key?: string,
    options?: Pick<Sender, 'skipsBad' | 'check'>,
    quotas: readonly QuotaInput[] = [],
  ): Promise<Ingested> {
    const pin = this.#requireScopeAndPin('write', 'ingest', dataset);
    // A refusal reveals a figure.
    if (quotas.length > 0) this.#requireScope('read', 'ingest with quotas');
    const held = readQuotas(dataset, quotas, this.#engine.settings.limits).map((quota) =>
      pin ? { ...quota, filter: pin.narrow(quota.filter), tenant: pin.tenant } : quota,
    );
    pin?.checkOpen(quotas.flatMap(({ sum }) => Object.keys(sum ?? {})));
    const sender = { ...options, tenant: pin?.tenant, timeSlicer: this.timeSlicer };
    const writing = this.#engine
      .writer(dataset)
      .ingest(pin ? await this.#pinned(events, pin) : events, key, sender, held);
    const result = await hidingVersion(writing, pin);
    this.#observer?.onAdded(dataset.name, 'ingest', result.accepted, result.duplicates);
    return result;
  }

  async replace(dataset: Dataset, request: Omit<ReplaceRequest, 'tenant'>): Promise<ChangeResult> {
    const pin = this.#requireScopeAndPin('admin', 'replace', dataset);
    const replacing = replaceEvents(this.#engine.writer(dataset), {
      ...request,
      where: this.#where(dataset, request.where, pin),
      events: pin ? await this.#pinned(request.events, pin) : request.events,
      ...this.#senderUnder(pin),
    });
    const result = await hidingVersion(replacing, pin);
    if (!request.dryRun) this.#observer?.onAdded(dataset.name, 'replace', result.added, 0);
    return result;
  }

  erase(dataset: Dataset, request: EraseRequest): Promise<ChangeResult> {
    const pin = this.#requireScopeAndPin('admin', 'erase', dataset);
    const where = this.#where(dataset, request.where, pin);
    const erasing = eraseEvents(this.#engine.writer(dataset), { ...request, where, ...this.#senderUnder(pin) });
    return hidingVersion(erasing, pin);
  }

  void(dataset: Dataset, request: VoidRequest): Promise<ChangeResult> {
    const pin = this.#requireScopeAndPin('admin', 'void', dataset);
    const where = this.#where(dataset, request.where, pin);
    const voiding = voidEvents(this.#engine.writer(dataset), { ...request, where, ...this.#senderUnder(pin) });
    return hidingVersion(voiding, pin);
  }

  async amend(dataset: Dataset, request: AmendRequest): Promise<ChangeResult> {
    const pin = this.#requireScopeAndPin('admin', 'amend', dataset);
    const events = pin ? await this.#pinned(request.events, pin) : request.events;
    const amending = amendKeepingUnseen(this.#engine, dataset, {
      ...request,
      events,
      visible: pin?.narrow(true),
      ...this.#senderUnder(pin),
    });
    const result = await hidingVersion(amending, pin);
    if (!request.dryRun) this.#observer?.onAdded(dataset.name, 'amend', result.added, 0);
    return result;
  }

  async undoLoad(id: string, reason?: string | null): Promise<ChangeResult> {
    const engine = this.#requireUnpinned('admin', 'undoLoad');
    const load = await engine.loads.named(id);
    return undoLoad(engine.writer(engine.dataset(load.dataset)), load, { subject: this.#grant.subject, reason });
  }

  async close(dataset: Dataset, before: unknown): Promise<DatasetSummary> {
    const engine = this.#requireUnpinned('admin', 'close');
    await closePeriod(engine.writer(dataset), before, this.#grant);
    return summarise(engine.catalog.current, dataset);
  }

  /** Null if the caller has no pin. */
  pins(): PinSummary[] | null {
    this.#requireScope('read', 'pins');
    const { pins } = this.#grant;
    return pins ? this.#engine.datasets.flatMap((dataset) => Pin.summarise(dataset, pins) ?? []) : null;
  }

  async changes(first: number): Promise<Change[]> {
    return latestChanges(this.#requireUnpinned('admin', 'changes').catalog.store, first);
  }

  async snapshots(): Promise<SnapshotSummary[]> {
    return listSnapshots(this.#requireUnpinned('read', 'snapshots'));
  }

  async createSnapshot(name: string): Promise<SnapshotSummary> {
    return createSnapshot(this.#requireUnpinned('admin', 'createSnapshot'), name);
  }

  async dropSnapshot(name: string): Promise<SnapshotSummary> {
    return dropSnapshot(this.#requireUnpinned('admin', 'dropSnapshot'), name);
  }

  backUp(): AsyncGenerator<Buffer> {
    return backUp(this.#requireUnpinned('admin', 'A backup').catalog);
  }

  verify(): Promise<Verified> {
    return verifyStore(this.#requireUnpinned('admin', 'verify').catalog);
  }

  summary(dataset: Dataset): DatasetSummary {
    this.#requireUnpinned('read', 'dataset');
    return summarise(this.#openSession().manifest, dataset);
  }

  stats(): EngineStats {
    return readStats(this.#requireUnpinned('read', '/metrics'));
  }

  exampleEvent(dataset: Dataset): Promise<ExampleEvent> {
    return findExampleEvent(this.#requireUnpinned('read', 'An example'), dataset);
  }

  async loads(first: number): Promise<LoadRecord[]> {
    return this.#requireUnpinned('read', 'loads').loads.latest(first);
  }

  sources(): SourceStatus[] {
    return this.#requireUnpinned('read', 'sources').consumers.statuses;
  }

  /** A message may hold more than the dataset's fields, which is all that the scope `read` shows. */
  async rejects(source: SourceStatus, first: number, partition?: number): Promise<Reject[]> {
    return this.#requireUnpinned('admin', 'rejects').consumers.rejects(source, first, partition);
  }

  /**
   * Authorizes a load and returns the function that submits it, so that a caller is rejected before any file or upload
   * is read.
   */
  loader(): (datasetName: string | undefined, request: LoadRequest) => SubmittedLoad {
    const engine = this.#requireUnpinned('admin', 'A load');
    return (datasetName, request) => {
      const load = engine.loads.submit(engine.writer(engine.dataset(datasetName)), {
        ...request,
        subject: this.#grant.subject,
      });
      this.#observer?.onLoad(load);
      return load;
    };
  }

  /** For each object in S3, whether a load would skip it unread. */
  async areLoaded(
    datasetName: string | undefined,
    objects: readonly ObjectName[],
    options: LoadOptions,
  ): Promise<boolean[]> {
    const engine = this.#requireUnpinned('admin', 'A load');
    const writer = engine.writer(engine.dataset(datasetName));
    const undone = await UndoneLoads.read(engine.catalog.store, writer.dataset.name);
    return (await new LoadedObjects(writer, undone, options).filesIfLoaded(objects)).map(Boolean);
  }

  cancelLoad(id: string): Promise<LoadRecord> {
    return this.#requireUnpinned('admin', 'cancelLoad').loads.cancel(id);
  }

  async compact(dataset: Dataset): Promise<DatasetSummary> {
    const engine = this.#requireUnpinned('admin', 'compact');
    await engine.compact(dataset);
    return summarise(engine.catalog.current, dataset);
  }

  /** Releases the request's version, and stops any scan still running after a sibling field failed. */
  release(): void {
    this.#session?.close();
    this.#session = undefined;
    this.#timeSlicer?.end();
    if (this.#ownsMemory) this.#timeSlicer?.memory.close();
    this.#timeSlicer = undefined;
    this.#ownsMemory = true;
  }

  /** Authorizes an action on the whole store. A pin cannot restrict it, so pinned tokens are rejected. */
  #requireUnpinned(scope: TokenScope, action: string): Engine {
    this.#requireScope(scope, action);
    if (!this.#grant.pins) return this.#engine;
    throw forbidden(`${action} is about the whole store, and this token is pinned. Use a token without pins.`);
  }

  /** Authorizes an action on a dataset. Returns the token's pin, if any, which the caller must apply. */
  #requireScopeAndPin(scope: TokenScope, action: string, dataset: Dataset): Pin | undefined {
    this.#requireScope(scope, action);
    const pin = this.#grant.pins && new Pin(dataset, this.#grant.pins);
    if (scope !== 'read') pin?.checkMayWrite(action);
    return pin;
  }

  #requireScope(scope: TokenScope, action: string): void {
    const { scopes } = this.#grant;
    if (scopes.includes('admin') || scopes.includes(scope)) return;
    throw forbidden(
      `${action} needs the scope ${scope}, and this token has ${scopes.join(' and ') || 'none'}. Use one that has it.`,
    );
  }

  #senderUnder(pin: Pin | undefined): Pick<Grant, 'subject'> & Pick<Sender, 'tenant'> & { timeSlicer: TimeSlicer } {
    return { subject: this.#grant.subject, tenant: pin?.tenant, timeSlicer: this.timeSlicer };
  }

  #pinned(events: readonly EventInput[], pin: Pin): PromiseOrValue<EventInput[]> {
    return this.timeSlicer.run(pin.applyTo(events));
  }

  #select(dataset: Dataset, args: CountArguments, pin: Pin | undefined): Selection {
    const selection = readSelection(dataset, args, this.#engine.settings.limits);
    return pin ? { ...selection, filter: pin.narrow(selection.filter) } : selection;
  }

  /**
   * Adds the pin to the `where` of a mutation that removes events. The original is validated first, because an empty one
   * would pass once the pin is added.
   */
  #where(dataset: Dataset, where: unknown, pin: Pin | undefined): unknown {
    const filter = readFilter(dataset, { where }, this.#engine.settings.limits);
    if (!pin) return where;
    pin.narrow(filter);
    const given = where as { and?: unknown[] } | undefined;
    return { ...given, and: [...(given?.and ?? []), pin.where] };
  }

  #answer(
    selection: Selection,
    fieldUse: FieldUse,
    pin: Pin | undefined,
    isLive: boolean,
  ): PromiseOrValue<CountResult> {
    pin?.checkOpen(namesOf(fieldUse.gauges));
    const laterPages = pin ? fieldUse.laterPages.map((args) => withPlainCursor(args, pin)) : fieldUse.laterPages;
    return andThen(
      sessionOfCount(this.#openSession(), selection, { ...fieldUse, laterPages }, () => pin?.tenant),
      (session) => (pin ? new PinnedCountResult(session, selection, pin, isLive) : new CountResult(session, selection)),
    );
  }

  /** The request's query session. It is opened on first use, and retains its version until `release`. */
  #openSession(): Session {
    this.#session ??= this.#engine.openSession(this.timeSlicer);
    return this.#session;
  }
}
