import { setTimeout as sleep } from 'node:timers/promises';
import { isAsyncIterable, type Plugin } from 'graphql-yoga';
import { Answer } from '../query/answer.js';
import type { Selection } from '../query/selection.js';
import type { Context, Visit } from './context.js';
import { ResponseBudget } from './response-budget.js';

/** Changes that come faster than this are coalesced, however fast the client reads. */
const ANSWER_GAP_MS = 50;

const DONE = { done: true, value: undefined } as const;

/**
 * An answer now, and another after each change. One is made only when the client is ready for it, so a slow client
 * skips versions and costs nothing meanwhile. It is no generator, as one cannot be ended while it waits.
 */
export function watch(visit: Visit, selection: Selection): AsyncIterableIterator<Answer> {
  const { catalog } = visit.engine;
  const { stopping } = visit.options;
  let isStale = true;
  let hasEnded = stopping?.aborted === true;
  let hasAnswered = false;
  let wake = (): void => undefined;
  const onChange = (dataset: string): void => {
    if (dataset !== selection.dataset.name) return;
    isStale = true;
    wake();
  };
  const end = (): typeof DONE => {
    hasEnded = true;
    catalog.off('change', onChange);
    stopping?.removeEventListener('abort', end);
    visit.release();
    wake();
    return DONE;
  };
  catalog.on('change', onChange);
  stopping?.addEventListener('abort', end);
  return {
    async next() {
      if (hasAnswered) await sleep(ANSWER_GAP_MS);
      if (!isStale && !hasEnded)
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      if (hasEnded) return end();
      isStale = false;
      hasAnswered = true;
      visit.budget = new ResponseBudget();
      return { value: new Answer(visit.session, selection) };
    },
    return: async () => end(),
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

function withoutRepeats<Result>(results: AsyncIterable<Result>, visit: Visit): AsyncIterableIterator<Result> {
  const source = results[Symbol.asyncIterator]();
  let previous: string | undefined;
  return {
    async next() {
      for (;;) {
        const step = await source.next();
        // A client that has stopped reading must not keep an old version from being swept.
        visit.release();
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
        if (isAsyncIterable(result)) setResult(withoutRepeats(result, args.contextValue.visit));
      },
    }),
  };
}
