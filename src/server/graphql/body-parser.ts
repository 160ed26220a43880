// Reads a POST body once, and rejects input that UTF-8 decoding or `JSON.parse` would silently change.
import { isAscii } from 'node:buffer';
import type { Plugin } from 'graphql-yoga';
import { isSafeNumber } from 'lossless-json';
import type { EventInput } from '../../ingest/live/event-input.js';
import type { Dataset, Measure } from '../../model/schema/dataset.js';
import { mayHoldLongNumbers } from '../../sources/json/json-records.js';
import { badInput, quote } from '../../util/errors.js';
import { HttpRefusal } from '../errors.js';
import { decodeBody } from '../http/request-body.js';
import type { ServerContext } from './context.js';

/** A JSON number with 16 or more digits. The leading punctuation keeps it from matching a number in quotes. */
const LONG_NUMBER = /[:,[]\s*(-?[\d.]{16,}(?:[eE][+-]?\d+)?)/g;

const isDecimal = ({ type }: Measure): boolean => type === 'Decimal';

/** `JSON.parse` turns 1.000000000000000001 into 1, which looks exact. Maps each such result to the text that was sent. */
function findRounded(json: string): Map<unknown, string> {
  const rounded = new Map<unknown, string>();
  for (const [, text] of json.matchAll(LONG_NUMBER)) if (!isSafeNumber(text)) rounded.set(Number(text), text);
  return rounded;
}

/** Searches the body only once, however many fields ask. */
function roundedNumbersOf(context: ServerContext): ReadonlyMap<unknown, string> {
  const { bodyText = '' } = context;
  context.roundedNumbers ??= mayHoldLongNumbers(bodyText) ? findRounded(bodyText) : new Map();
  return context.roundedNumbers;
}

/** A client that disconnects midway gets a 400, so that it is not logged as a server failure. */
function refuseCutOff(): never {
  throw new HttpRefusal(400, 'BAD_USER_INPUT', "The request's body broke off. Send it again.");
}

/** ASCII, which most bodies are, reads the same as Latin-1, and that is a plain copy. */
function decode(body: Uint8Array): string {
  return isAscii(body) ? Buffer.from(body.buffer, body.byteOffset, body.length).toString('latin1') : decodeBody(body);
}

export function useBodyParser(): Plugin<object, ServerContext> {
  return {
    onRequestParse({ request, requestParser, setRequestParser, serverContext }) {
      if (request.method !== 'POST' || !requestParser) return;
      setRequestParser(async () => {
        const text = decode(await request.bytes().catch(refuseCutOff));
        serverContext.bodyText = text;
        // Delegate to Yoga's parser to keep its errors for malformed bodies. It calls only these two methods.
        return requestParser({ text: async () => text, json: async () => JSON.parse(text) } as Request);
      });
    },
  };
}

export function refuseRounded(context: ServerContext, dataset: Dataset, events: readonly EventInput[]): void {
  for (const { name } of dataset.measures.filter(isDecimal)) {
    // Searching the body is slow, and decimals that are given as text cannot have been rounded.
    if (!events.some((event) => typeof event[name] === 'number')) continue;
    const roundedNumbers = roundedNumbersOf(context);
    const index = events.findIndex((event) => roundedNumbers.has(event[name]));
    if (index < 0) continue;
    throw badInput(
      `events[${index}].${name}: The number ${quote(roundedNumbers.get(events[index][name]))} has more digits than ` +
        'a JSON number keeps. Give it as text, in quotes.',
    );
  }
}
