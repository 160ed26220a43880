// tallyql on the usage log.
import assert from 'node:assert/strict';
import { seededRandom } from '../../generator.js';
import { CUSTOMERS, DAY_MS, drawUsage, FIRST_MS } from '../../usage/log.js';
import { documentOf, queryOf, variablesOf } from '../../usage/queries.js';
import { openLibrary } from '../library.js';
import { correctionsOf } from './corrections.js';

const REPLACE = `mutation($events: [UsageInput!]!, $customer: ID!, $timestampFrom: Timestamp!, $timestampTo: Timestamp!) {
  replace(events: $events, where: { customer: { eq: $customer } }, timestampFrom: $timestampFrom, timestampTo: $timestampTo) {
    removed
    added
  }
}`;

function rowOf({ key, total, sum }) {
  return [...Object.values(key), ...(total === undefined ? [] : [total]), ...Object.values(sum).map(Number)];
}

const figureOf = ({ total, distinct, quantile }) => total ?? distinct?.customer ?? quantile.inputTokens ?? 0;

/** Swaps a customer's day for as many new events, and times the mutation alone. */
async function replaceDay(store, random, { rank, day }) {
  const fromMs = FIRST_MS + day * DAY_MS;
  const range = { customer: CUSTOMERS[rank], timestampFrom: new Date(fromMs), timestampTo: new Date(fromMs + DAY_MS) };
  const count = await store.count(range);
  const events = Array.from({ length: count }, () => drawUsage(random, fromMs + Math.floor(random() * DAY_MS), rank));
  const startMs = performance.now();
  const { replace } = await store.query(REPLACE, { events, ...range });
  const ms = performance.now() - startMs;
  assert.deepEqual({ ...replace, stored: await store.count(range) }, { removed: count, added: count, stored: count });
  return { ms, events: count };
}

/** With `asOf`, the queries read that snapshot. */
export async function open(dataset, folder, { asOf, ...settings }) {
  const side = await openLibrary(dataset, folder, settings);
  const random = seededRandom(13);
  return {
    ...side,
    ...correctionsOf(side.store),
    prepare(kind) {
      const { extra = '', ...query } = queryOf(kind);
      const document = documentOf({ ...query, extra: asOf ? `${extra} asOf: "${asOf}"` : extra });
      return (drawn) => side.store.query(document, variablesOf(drawn));
    },
    comparable({ getCount: { groups, buckets, count, ...cell } }) {
      return groups?.nodes.map(rowOf) ?? buckets?.map(figureOf) ?? count ?? figureOf(cell);
    },
    replaceDay: (which) => replaceDay(side.store, random, which),
  };
}
