// Implements the library's `Store` on an in-process engine.

import { setMaxListeners } from 'node:events';
import type { ServerResponse } from 'node:http';
import { resolve } from 'node:path';
import { finished } from 'node:stream/promises';
import { Engine } from '../engine/engine.js';
import type { GraphqlOptions } from '../server/graphql/yoga.js';
import { createHandler } from '../server/http/handler.js';
import { isS3Address } from '../sources/s3/address.js';
import { TallyError } from '../util/errors.js';
import type { Handler, HandlerOptions, Store, StoreOptions } from './api.js';
import { withPublicErrors } from './errors.js';
import { FieldMethods } from './field-methods.js';
import { mount } from './mount.js';
import { dataOf, Operations } from './operations.js';
import { checkHandlerOptions, readStoreOptions } from './options.js';

/** How long a handler's requests may take to finish once the store is closing. */
const DRAIN_MS = 10_000;

export class EmbeddedStore extends FieldMethods implements Store {
  readonly #closing: AbortController;
  readonly #options: GraphqlOptions;
  readonly #operations: Operations;
  readonly #pending = new Set<Promise<unknown>>();
  readonly #responses = new Set<ServerResponse>();
  #closed: Promise<void> | undefined;

  static open(options: StoreOptions): Promise<Store> {
    return withPublicErrors(async () => {
      const engineOptions = readStoreOptions(options);
      const { importDir, onError: onFailure = console.error } = options;
      const engine = await Engine.open({ ...engineOptions, onFailure });
      return new EmbeddedStore({
        engine,
        onFailure,
        importDir: importDir && (isS3Address(importDir) ? importDir : resolve(importDir)),
      });
    });
  }

  private constructor(given: GraphqlOptions) {
    const closing = new AbortController();
    setMaxListeners(0, closing.signal);
    const options = { ...given, stopping: closing.signal };
    const operations = new Operations(options);
    super(options.engine, operations);
    this.#closing = closing;
    this.#options = options;
    this.#operations = operations;
  }

  query<Data>(operation: string, variables?: object): Promise<Data> {
    return this.call(() => this.#operations.query(operation, variables));
  }

  /** Not an async generator, because a generator's `return` cannot interrupt a pending `next`. */
  subscribe<Data>(operation: string, variables?: object): AsyncIterableIterator<Data> {
    let opening: ReturnType<Operations['subscribe']> | undefined;
    const end = async (): Promise<IteratorReturnResult<undefined>> => {
      await (await opening?.catch(() => undefined))?.return?.();
      return { done: true, value: undefined };
    };
    const advance = async (): Promise<IteratorResult<Data>> => {
      if (!opening) this.#checkOpen();
      opening ??= this.#operations.subscribe(operation, variables);
      const step = await (await opening).next();
      // `for await` does not call `return` after `next` throws, so end the subscription here.
      if (step.value?.errors?.length) await end();
      return step.done ? step : { value: dataOf<Data>(step.value) };
    };
    return {
      next: () => this.#track(withPublicErrors(advance)),
      return: end,
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  createHandler(options: HandlerOptions = {}): Promise<Handler> {
    return this.call(async () => {
      checkHandlerOptions(options);
      const { prefix, allowHost: allowedHosts, corsOrigin: corsOrigins, ...tokens } = options;
      const handler = await createHandler({ ...this.#options, ...tokens, allowedHosts, corsOrigins });
      return mount((request, response, url) => {
        this.#responses.add(response);
        const forget = (): boolean => this.#responses.delete(response);
        void this.#track(finished(response).then(forget, forget));
        handler(request, response, url);
      }, prefix);
    });
  }

  close(): Promise<void> {
    this.#closed ??= withPublicErrors(async () => {
      this.#closing.abort();
      const deadline = setTimeout(() => {
        for (const response of this.#responses) response.destroy();
      }, DRAIN_MS);
      await Promise.allSettled(this.#pending);
      clearTimeout(deadline);
      await this.#options.engine.close();
    });
    return this.#closed;
  }

  #checkOpen(): void {
    if (this.#closing.signal.aborted) throw new TallyError('UNAVAILABLE', 'The store is closed. Open it again.');
  }

  protected call<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#track(
      withPublicErrors(() => {
        this.#checkOpen();
        return work();
      }),
    );
  }

  /** Registers a promise that `close` must wait for. */
  #track<Result>(work: Promise<Result>): Promise<Result> {
    this.#pending.add(work);
    return work.finally(() => this.#pending.delete(work));
  }
}
