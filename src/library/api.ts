// The library's public types. Their declarations are published, so this file imports no internal module.
/// <reference types="node" preserve="true" />
import type { IncomingMessage, ServerResponse } from 'node:http';

/** Options named after the flags of `tallyql serve`, in camel case. Give either `data` or `store`. */
export interface StoreOptions {
  /** The store's folder, which is created if it is missing. */
  readonly data?: string | undefined;
  /** The URL of a MongoDB database to use in place of a folder. */
  readonly store?: string | undefined;
  /** Dataset definitions as SDL text. They are saved in the store. */
  readonly schema?: string | undefined;
  /** The memory to aim for, in MiB. */
  readonly memoryMb?: number | undefined;
  /** The most worker threads to run. */
  readonly workers?: number | undefined;
  /** How long a query may run, in seconds. */
  readonly queryTimeout?: number | undefined;
  /** How long retry keys are remembered, such as `P32D`. */
  readonly keyWindow?: string | undefined;
  /** The folder, or `s3://bucket/prefix`, that the `load` mutation may read. */
  readonly importDir?: string | undefined;
  /** Receives background failures, and the bugs behind masked errors. Defaults to `console.error`. */
  readonly onError?: ((error: unknown) => void) | undefined;
  /** Any limit, such as `maxEvents` for `--max-events`. Sizes are in bytes. */
  readonly [limit: `max${string}`]: number | undefined;
}

/** Options of `createHandler`. Give `jwtSecret`, `jwksUrl` or `allowUnauthenticated`. */
export interface HandlerOptions {
  /** The path to serve under, such as `/counts`. Omit it if a router has already removed it from the URL. */
  readonly prefix?: string | undefined;
  /** The secret that signs tokens, at least 32 bytes long. */
  readonly jwtSecret?: string | undefined;
  /** Where an identity provider publishes its keys. It needs `jwtIssuer` and `jwtAudience`. */
  readonly jwksUrl?: string | undefined;
  readonly jwtIssuer?: string | undefined;
  readonly jwtAudience?: string | undefined;
  /** Pins a provider's tokens by their claims, as in `['customer=org_id']`. */
  readonly pinClaim?: readonly string[] | undefined;
  /** Refuses tokens that have neither a pin nor the scope `admin`. */
  readonly requirePin?: boolean | undefined;
  /** Without a secret, lets every request that reaches the handler read and change everything. */
  readonly allowUnauthenticated?: boolean | undefined;
  /** The server's host names, besides `localhost` and IP addresses. */
  readonly allowHost?: readonly string[] | undefined;
  /** The origins whose web pages may call the server. */
  readonly corsOrigin?: readonly string[] | undefined;
}

/** A `node:http` listener that also works as Express middleware. Unknown paths go to `next`, or get a 404. */
export type Handler = (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;

/** The arguments of `getCount`. Any other key is a dimension name, with the value to match. */
export interface CountArguments {
  readonly where?: object | undefined;
  readonly timestampFrom?: Date | string | number | undefined;
  readonly timestampTo?: Date | string | number | undefined;
  readonly granularity?:
    | 'MILLISECOND'
    | 'SECOND'
    | 'MINUTE'
    | 'HOUR'
    | 'DAY'
    | 'WEEK'
    | 'MONTH'
    | 'QUARTER'
    | 'YEAR'
    | undefined;
  readonly step?: number | undefined;
  readonly timeZone?: string | undefined;
  readonly weekStart?: 'MONDAY' | 'TUESDAY' | 'WEDNESDAY' | 'THURSDAY' | 'FRIDAY' | 'SATURDAY' | 'SUNDAY' | undefined;
  /** In place of the bounds, a range on the calendar of `timeZone`, such as `'2026-11'`. */
  readonly period?: string | undefined;
  /** Where buckets, and a period of a month or a year, begin. */
  readonly anchor?: Date | string | number | undefined;
  /** The name of a snapshot to read. */
  readonly asOf?: string | undefined;
  readonly [dimension: string]: unknown;
}

/** The events in `[start, end)`. A bucket is `partial` if a bound of the queried range cuts it short. */
export interface Bucket {
  start: string;
  end: string;
  partial: boolean;
  total: number;
}

interface DatasetOption {
  readonly dataset?: string | undefined;
}

/** The most that the matching events may add up to, with those of the mutation. */
interface Quota
  extends Pick<CountArguments, 'where' | 'period' | 'anchor' | 'timeZone' | 'timestampFrom' | 'timestampTo'> {
  readonly total?: number | undefined;
  readonly sum?: Readonly<Record<string, number | bigint | string>> | undefined;
}

interface ChangeOptions extends DatasetOption {
  /** For the change log. */
  readonly reason?: string | undefined;
  /** Makes a retry safe. */
  readonly key?: string | undefined;
  readonly dryRun?: boolean | undefined;
}

interface ChangeResult {
  removed: number;
  added: number;
  version: string;
}

interface Snapshot {
  name: string;
  created: string;
  /** What dropping it would free. */
  bytes: number;
  erased: number;
}

interface Change {
  kind: 'VOID' | 'AMEND' | 'REPLACE' | 'ERASE' | 'UNDO_LOAD' | 'CLOSE';
  at: string;
  dataset: string;
  subject: string | null;
  reason: string | null;
  removed: number;
  added: number;
}

/** An open store. Its methods need no token, and use the store's first dataset unless `dataset` is given. */
export interface Store {
  /** Adds events, by default all or none. Once it resolves, they are on disk and visible. A `key` makes a retry safe. */
  ingest(
    events: readonly object[],
    options?: DatasetOption & {
      readonly key?: string | undefined;
      readonly onError?: 'FAIL' | 'SKIP' | undefined;
      readonly quotas?: readonly Quota[] | undefined;
    },
  ): Promise<{
    accepted: number;
    duplicates: number;
    conflicts: string[];
    rejected: { index: number; message: string }[];
    version: string;
  }>;
  /** The `total` of `getCount`. */
  count(args?: CountArguments, options?: DatasetOption): Promise<number>;
  /** The `buckets` of `getCount`. */
  series(args: CountArguments, options?: DatasetOption): Promise<Bucket[]>;
  /** One page of the `events` of `getCount`, with all their fields. */
  events<Event = Record<string, unknown>>(
    args?: CountArguments,
    options?: DatasetOption & {
      readonly first?: number | undefined;
      readonly after?: string | null | undefined;
      readonly newestFirst?: boolean | undefined;
    },
  ): Promise<{ nodes: Event[]; pageInfo: { hasNextPage: boolean; endCursor: string | null }; rolledUp: number }>;
  /** Takes the matching events out of the counts. A bound or a condition that is `undefined` is refused. */
  void(
    args: {
      readonly where: object;
      readonly timestampFrom?: Date | string | number;
      readonly timestampTo?: Date | string | number;
    },
    options?: ChangeOptions & { readonly expectRemoved?: number | undefined },
  ): Promise<ChangeResult>;
  /** Puts each event in the place of the stored one with its id, or adds it. */
  amend(events: readonly object[], options?: ChangeOptions): Promise<ChangeResult>;
  /** Removes what one load added. */
  undoLoad(id: string, options?: { readonly reason?: string | undefined }): Promise<ChangeResult>;
  /** The mutation `close`: refuses writes that would change a count before this instant. */
  closePeriod(before: Date | string | number, options?: DatasetOption): Promise<{ closedBefore: string }>;
  /** The change log, newest first. */
  changes(options?: { readonly first?: number | undefined }): Promise<Change[]>;
  /** Names the whole store as it is, for `asOf`. */
  createSnapshot(name: string): Promise<Snapshot>;
  dropSnapshot(name: string): Promise<Snapshot>;
  snapshots(): Promise<Snapshot[]>;
  /** Runs a GraphQL query or mutation. Resolves to its `data`, or rejects with its first error. */
  query<Data = unknown>(operation: string, variables?: object): Promise<Data>;
  /** Yields the `data` of each result of a subscription, until the caller stops iterating or the store closes. */
  subscribe<Data = unknown>(operation: string, variables?: object): AsyncIterableIterator<Data>;
  /** Creates a request handler with all the routes of `tallyql serve`, to mount in your own server. */
  createHandler(options: HandlerOptions): Promise<Handler>;
  /** Ends subscriptions, waits for running operations, and releases the store and its worker threads. */
  close(): Promise<void>;
}

/** The class of every error that the library throws. The message gives the cause and how to fix it. */
export class TallyqlError extends Error {
  override readonly name = 'TallyqlError';
  /** The API's `extensions.code`, such as `BAD_USER_INPUT`, `LIMIT_EXCEEDED` or `CONFLICT`. */
  readonly code: string;
  /** The API's other extensions. For `QUOTA_EXCEEDED`: `quota`, `figure`, `used` and `limit`. */
  readonly extensions: Readonly<Record<string, unknown>>;

  constructor(code: string, message: string, options?: { cause?: unknown; extensions?: Record<string, unknown> }) {
    super(message, options);
    this.code = code;
    this.extensions = options?.extensions ?? {};
  }
}
