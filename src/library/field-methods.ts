// The methods of the library's `Store` that each run one root field.
import type { Engine } from '../engine/engine.js';
import { rootFieldNames } from '../model/schema/api-names.js';
import { fieldsOf, shownOf } from '../model/schema/dataset.js';
import { namesOf } from '../model/schema/layout.js';
import { badInput } from '../util/errors.js';
import type { Bucket, CountArguments, Store } from './api.js';
import type { Operations } from './operations.js';
import { checkNames } from './options.js';

const CHANGE_RESULT = 'removed added version';
const SNAPSHOT = 'name created bytes erased';
const CHANGE_OPTIONS = ['reason', 'key', 'dryRun', 'dataset'];

type Options<Method extends keyof Store> = NonNullable<Parameters<Store[Method]>[1]>;
type Result<Method extends keyof Store> = ReturnType<Store[Method]>;

/** JSON drops what is undefined, and a filter with a condition less removes more. */
function refuseUndefined(value: unknown, path: string): void {
  if (value === undefined)
    throw badInput(`${path} is undefined, which would widen what is removed. Set it, or take it out.`);
  if (typeof value === 'object' && value !== null)
    for (const [name, inner] of Object.entries(value)) refuseUndefined(inner, `${path}.${name}`);
}

export abstract class FieldMethods {
  readonly #engine: Engine;
  readonly #operations: Operations;

  constructor(engine: Engine, operations: Operations) {
    this.#engine = engine;
    this.#operations = operations;
  }

  /** Runs work while the store is open, and makes its errors public. */
  protected abstract call<Value>(work: () => Promise<Value>): Promise<Value>;

  ingest(events: readonly object[], options: Options<'ingest'> = {}): Result<'ingest'> {
    const selection = 'accepted duplicates conflicts rejected { index message } version';
    return this.call(() =>
      this.#mutate('ingest', { events }, options, ['key', 'onError', 'quotas', 'dataset'], selection),
    );
  }

  async count(args: CountArguments = {}, options: Options<'count'> = {}): Promise<number> {
    return (await this.#getCount<{ total: number }>('count', args, options, 'total')).total;
  }

  async series(args: CountArguments, options: Options<'series'> = {}): Promise<Bucket[]> {
    const selection = 'buckets { start end partial total }';
    return (await this.#getCount<{ buckets: Bucket[] }>('series', args, options, selection)).buckets;
  }

  events<Page>(args: CountArguments = {}, options: Options<'events'> = {}): Promise<Page> {
    return this.call(async () => {
      checkNames(options, ['first', 'after', 'newestFirst', 'dataset'], 'option', 'events');
      const dataset = this.#engine.dataset(options.dataset);
      if (!dataset.eventId)
        throw badInput(`${dataset.name} has no @eventId, so it keeps no single events. Use count or series.`);
      const page = `nodes { ${namesOf(fieldsOf(shownOf(dataset)))} } pageInfo { hasNextPage endCursor } rolledUp`;
      const selection = `events(first: $__first, after: $__after, newestFirst: $__newestFirst) { ${page} }`;
      const inner = {
        __first: ['Int', options.first],
        __after: ['String', options.after],
        __newestFirst: ['Boolean', options.newestFirst],
      } as const;
      return (
        await this.#operations.field<{ events: Page }>(
          'query',
          this.#rootFields(options).getCount,
          args,
          selection,
          inner,
        )
      ).events;
    });
  }

  void(args: Parameters<Store['void']>[0], options: Options<'void'> = {}): Result<'void'> {
    return this.call(() => {
      checkNames(args, ['where', 'timestampFrom', 'timestampTo'], 'argument', 'void');
      for (const [name, value] of Object.entries(args)) refuseUndefined(value, name);
      return this.#mutate('void', args, options, [...CHANGE_OPTIONS, 'expectRemoved'], CHANGE_RESULT);
    });
  }

  amend(events: readonly object[], options: Options<'amend'> = {}): Result<'amend'> {
    return this.call(() => this.#mutate('amend', { events }, options, CHANGE_OPTIONS, CHANGE_RESULT));
  }

  closePeriod(before: Date | string | number, options: Options<'closePeriod'> = {}): Result<'closePeriod'> {
    return this.call(() => this.#mutate('close', { before }, options, ['dataset'], 'closedBefore'));
  }

  undoLoad(id: string, options: Options<'undoLoad'> = {}): Result<'undoLoad'> {
    return this.call(() => {
      checkNames(options, ['reason'], 'option', 'undoLoad');
      return this.#operations.field('mutation', 'undoLoad', { ...options, id }, CHANGE_RESULT);
    });
  }

  changes(options: Parameters<Store['changes']>[0] = {}): Result<'changes'> {
    return this.call(() =>
      this.#operations.field('query', 'changes', options, 'kind at dataset subject reason removed added'),
    );
  }

  createSnapshot(name: string): Result<'createSnapshot'> {
    return this.call(() => this.#operations.field('mutation', 'createSnapshot', { name }, SNAPSHOT));
  }

  dropSnapshot(name: string): Result<'dropSnapshot'> {
    return this.call(() => this.#operations.field('mutation', 'dropSnapshot', { name }, SNAPSHOT));
  }

  snapshots(): Result<'snapshots'> {
    return this.call(() => this.#operations.field('query', 'snapshots', {}, SNAPSHOT));
  }

  /** Every option but `dataset` is an argument of the field. */
  #mutate<Data>(
    field: 'ingest' | 'void' | 'amend' | 'close',
    args: object,
    options: Options<'count'>,
    known: readonly string[],
    selection: string,
  ): Promise<Data> {
    checkNames(options, known, 'option', field);
    const { dataset, ...others } = options;
    return this.#operations.field('mutation', this.#rootFields({ dataset })[field], { ...others, ...args }, selection);
  }

  #getCount<Data>(method: string, args: CountArguments, options: Options<'count'>, selection: string): Promise<Data> {
    return this.call(() => {
      checkNames(options, ['dataset'], 'option', method);
      return this.#operations.field('query', this.#rootFields(options).getCount, args, selection);
    });
  }

  #rootFields(options: Options<'count'>): ReturnType<typeof rootFieldNames> {
    const dataset = this.#engine.dataset(options.dataset);
    return rootFieldNames(dataset.name, dataset === this.#engine.dataset());
  }
}
