// All that the package promises. Its declarations are published, so it imports nothing of ours.
/// <reference types="node" preserve="true" />
import type { IncomingMessage, ServerResponse } from 'node:http';

/** The flags of `tallyql serve` that have these names, in camel case. Give `data` or `store`. */
export interface StoreOptions {
  /** The store's folder, which is made if it is missing. */
  readonly data?: string | undefined;
  /** The URL of a MongoDB database to use in place of a folder. */
  readonly store?: string | undefined;
  /** Dataset definitions as SDL text, which the store then keeps. */
  readonly schema?: string | undefined;
  /** The memory to aim for, in MiB. */
  readonly memoryMb?: number | undefined;
  /** The most worker threads to run. */
  readonly workers?: number | undefined;
  /** How long a query may run, in seconds. */
  readonly queryTimeout?: number | undefined;
  /** How long retry keys are remembered, such as `P32D`. */
  readonly keyWindow?: string | undefined;
  /** The folder that the `load` mutation may read. */
  readonly importDir?: string | undefined;
  /** Hears of failed background work, and of bugs that callers see masked. By default, `console.error`. */
  readonly onError?: ((error: unknown) => void) | undefined;
  /** Any limit, such as `maxEvents` for `--max-events`. Sizes are in bytes. */
  readonly [limit: `max${string}`]: number | undefined;
}

/** Give `jwtSecret` or `allowUnauthenticated`. */
export interface HandlerOptions {
  /** The path to answer under, such as `/counts`, unless a router has already taken it off the URL. */
  readonly prefix?: string | undefined;
  /** What tokens are signed with, of 32 bytes or more. */
  readonly jwtSecret?: string | undefined;
  /** Without a secret, lets every request that reaches the handler read and change everything. */
  readonly allowUnauthenticated?: boolean | undefined;
  /** The names that the server is reached by, besides `localhost` and its addresses. */
  readonly allowHost?: readonly string[] | undefined;
  /** The origins whose web pages may call it. */
  readonly corsOrigin?: readonly string[] | undefined;
}

/** A listener for `node:http`, and middleware for Express. A path that is not its own goes to `next`, or gets 404. */
export type Handler = (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;

/** The arguments of `getCount`: these, and a value for any dimension. */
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
  readonly [dimension: string]: unknown;
}

/** The events of `[start, end)`. It is `partial` if a bound of the range cuts it short. */
export interface Bucket {
  start: string;
  end: string;
  partial: boolean;
  total: number;
}

/** An open store. Its methods need no token. Without a `dataset`, they work on the store's first. */
export interface Store {
  /** Adds events, all or none. Once it resolves, they are on disk and visible. A `key` makes a retry safe. */
  ingest(
    events: readonly object[],
    options?: { readonly key?: string | undefined; readonly dataset?: string | undefined },
  ): Promise<{ accepted: number; duplicates: number; version: string }>;
  /** The `total` of `getCount`. */
  count(args?: CountArguments, options?: { readonly dataset?: string | undefined }): Promise<number>;
  /** The `buckets` of `getCount`. */
  series(args: CountArguments, options?: { readonly dataset?: string | undefined }): Promise<Bucket[]>;
  /** Runs a GraphQL query or mutation. It gives the `data`, or rejects with the first error. */
  query<Data = unknown>(operation: string, variables?: object): Promise<Data>;
  /** Gives each `data` of a GraphQL subscription, until the caller leaves or the store closes. */
  subscribe<Data = unknown>(operation: string, variables?: object): AsyncIterableIterator<Data>;
  /** Everything that `tallyql serve` answers, for a server of your own. */
  createHandler(options: HandlerOptions): Promise<Handler>;
  /** Ends subscriptions, lets operations under way finish, and frees the store and its threads. */
  close(): Promise<void>;
}

/** A refusal or a failure. The message names the cause and the remedy. */
export class TallyqlError extends Error {
  override readonly name = 'TallyqlError';
  /** The API's `extensions.code`, such as `BAD_USER_INPUT`, `LIMIT_EXCEEDED` or `CONFLICT`. */
  readonly code: string;

  constructor(code: string, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}
