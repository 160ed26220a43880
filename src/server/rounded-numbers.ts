// `JSON.parse` turns 1.000000000000000001 into 1, which looks exact. Only the request's text shows that digits were lost.
import type { Plugin } from 'graphql-yoga';
import { isSafeNumber } from 'lossless-json';
import type { EventInput } from '../ingest/event-input.js';
import type { Dataset, Measure } from '../model/dataset.js';
import { badInput, quote } from '../model/errors.js';
import { mayHoldLongNumbers } from '../sources/json-records.js';
import type { ServerContext } from './context.js';

/** The mark before it leaves out a number that is given as text. */
const LONG_NUMBER = /[:,[]\s*(-?[\d.]{16,}(?:[eE][+-]?\d+)?)/g;

const isDecimal = ({ type }: Measure): boolean => type === 'Decimal';

function findRounded(json: string): Map<unknown, string> {
  const rounded = new Map<unknown, string>();
  for (const [, text] of json.matchAll(LONG_NUMBER)) if (!isSafeNumber(text)) rounded.set(Number(text), text);
  return rounded;
}

export function useRoundedNumbers(datasets: readonly Dataset[]): Plugin<object, ServerContext> {
  if (!datasets.some(({ measures }) => measures.some(isDecimal))) return {};
  return {
    async onRequestParse({ request, serverContext }) {
      const body = request.method === 'POST' ? await request.clone().text() : '';
      if (mayHoldLongNumbers(body)) serverContext.roundedNumbers = findRounded(body);
    },
  };
}

export function refuseRounded(
  { roundedNumbers }: ServerContext,
  dataset: Dataset,
  events: readonly EventInput[],
): void {
  if (!roundedNumbers?.size) return;
  for (const { name } of dataset.measures.filter(isDecimal)) {
    const index = events.findIndex((event) => roundedNumbers.has(event[name]));
    if (index < 0) continue;
    throw badInput(
      `events[${index}].${name}: The number ${quote(roundedNumbers.get(events[index][name]))} has more digits than ` +
        'a JSON number keeps. Give it as text, in quotes.',
    );
  }
}
