import { setTimeout as sleep } from 'node:timers/promises';
import { isAsyncIterable, type Plugin } from 'graphql-yoga';
import type { Watched } from '../../engine/auth/access.js';
import { tokenExpired } from '../errors.js';
import type { Context, Operation } from './context.js';
import { ResponseBudget } from './response-budget.js';

/** Changes that come faster than this are coalesced, however fast the client reads. */
const ANSWER_GAP_MS = 50;
/** How soon an idle subscription learns that its token has expired. One timer could not wait the 25 days or more. */
const EXPIRY_CHECK_MS = 1000;

const DONE = { done: true, value: undefined } as const;

/**
 * Yields `watched` whenever an answer is due: now, and after each change. It does so only when the client is ready, so a
 * slow client skips versions and costs nothing meanwhile. It is no generator, as one cannot be ended while it waits.
 */
export function watch(operation: Operation, watched: Watched): AsyncIterableIterator<Watched> {
  const { stopping, subscriptions, limits } = operation.options;
  const { tokenId, expiresMs = Infinity } = operation.caller;
  const leave = subscriptions.enter(tokenId);
  let isStale = true;
  let hasEnded = false;
  let hasAnswered = false;
  let wake = (): void => undefined;
  const unwatch = watched.onChange(() => {
    isStale = true;
    wake();
  });
  const hasExpired = (): boolean => Date.now() >= expiresMs;
  const expiryCheck = Number.isFinite(expiresMs)
    ? setInterval(() => hasExpired() && end(), EXPIRY_CHECK_MS)
    : undefined;
  const end = (): typeof DONE => {
    if (!hasEnded) leave();
    hasEnded = true;
    unwatch();
    clearInterval(expiryCheck);
    stopping?.removeEventListener('abort', end);
    operation.response?.off('close', end);
    operation.access.release();
    wake();
    return DONE;
  };
  stopping?.addEventListener('abort', end);
  // Yoga never starts the stream of a client that has left or that accepts none, and so never ends it.
  operation.response?.on('close', end);
  if (stopping?.aborted || operation.response?.destroyed) end();
  return {
    async next() {
      if (hasAnswered) await sleep(ANSWER_GAP_MS);
      if (!isStale && !hasEnded)
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      if (hasExpired()) {
        end();
        throw tokenExpired(expiresMs);
      }
      if (hasEnded) return DONE;
      isStale = false;
      hasAnswered = true;
      operation.budget = new ResponseBudget(limits);
      return { value: watched };
    },
    return: async () => end(),
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

function withoutRepeats<Result>(results: AsyncIterable<Result>, operation: Operation): AsyncIterableIterator<Result> {
  const source = results[Symbol.asyncIterator]();
  let previous: string | undefined;
  return {
    async next() {
      for (;;) {
        const step = await source.next();
        // A client that has stopped reading must not keep an old version from being swept.
        operation.access.release();
        const text = JSON.stringify(step.value);
        if (!step.done && text === previous) continue;
        previous = text;
        return step;
      }
    },
    return: async () => (await source.return?.()) ?? DONE,
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/** Most writes leave a given answer as it was. Subscribers are not told of those. */
export function useOnlyChanges(): Plugin<Context> {
  return {
    onSubscribe: ({ args }) => ({
      onSubscribeResult({ result, setResult }) {
        if (isAsyncIterable(result)) setResult(withoutRepeats(result, args.contextValue.operation));
      },
    }),
  };
}
