// Sends mutations of 1,000 events over HTTP, and checks that all of them were stored.
import assert from 'node:assert/strict';
import { drawEvent, seededRandom } from './generator.js';
import { post } from './load-generator.js';
import { elapsedMs, percentiles } from './measuring.js';

export const BATCH_EVENTS = 1000;
export const CONNECTIONS = 4;
const WARM_UP_SHARE = 0.05;
const LIMIT_MS = 120_000;

/** Leaves 1,000 after the warm-up, for the sake of the p99. */
export const mutationCount = (quick) => (quick ? 40 : 1053);

/** A request as bytes, so that the client spends no time on it while the clock runs. */
export function mutationBody(inputType, events) {
  const query = `mutation($events: [${inputType}!]!) { ingest(events: $events) { accepted } }`;
  return Buffer.from(JSON.stringify({ query, variables: { events } }));
}

export function narrowBodies(count, { hasBytes }) {
  const random = seededRandom(2);
  const draw = () => ({ ...drawEvent(random), ...(!hasBytes && { bytes: undefined }) });
  return Array.from({ length: count }, () => mutationBody('EventInput', Array.from({ length: BATCH_EVENTS }, draw)));
}

export const totalAt = async (url) => (await post(url, { query: '{ getCount { total } }' })).getCount.total;

async function send(url, bodies) {
  const timesMs = [];
  const waiting = bodies.values();
  const endMs = performance.now() + LIMIT_MS;
  const connection = async () => {
    for (const body of waiting) {
      if (performance.now() > endMs) return;
      timesMs.push(await elapsedMs(async () => assert.equal((await post(url, body)).ingest.accepted, BATCH_EVENTS)));
    }
  };
  const allMs = await elapsedMs(() => Promise.all(Array.from({ length: CONNECTIONS }, connection)));
  return { timesMs, allMs };
}

/** Gives the `rate` in events a second, and a mutation's percentiles. `storedTotal` counts the side's events. */
export async function timeMutations(url, bodies, storedTotal = () => totalAt(url)) {
  const before = await storedTotal();
  const firstTimed = Math.ceil(WARM_UP_SHARE * bodies.length);
  const warmUp = await send(url, bodies.slice(0, firstTimed));
  const { timesMs, allMs } = await send(url, bodies.slice(firstTimed));
  const sent = BATCH_EVENTS * (warmUp.timesMs.length + timesMs.length);
  assert.equal((await storedTotal()) - before, sent, 'The stored total differs from the events that were accepted.');
  return { rate: (1000 * BATCH_EVENTS * timesMs.length) / allMs, ...percentiles(timesMs) };
}
