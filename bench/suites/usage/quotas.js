// Mutations of one event, with and without a quota on its customer's month, beside PostgreSQL.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../generator.js';
import { post, startTallyql } from '../../load-generator.js';
import { elapsedMs, figure, inScratchFolder, median, note, table } from '../../measuring.js';
import { totalAt } from '../../mutations.js';
import { startSide } from '../../side.js';
import { storeIn } from '../../sides/library.js';
import { startPostgres } from '../../sides/postgres-server.js';
import { atLeast, least } from '../../targets.js';
import { CUSTOMERS, DAY_MS, DAYS, drawUsage, FIRST_MS } from '../../usage/log.js';
import { comparedSizes, usageOf } from '../../usage/stores.js';

const CONNECTIONS = 32;
const PLAIN = 'mutation ($events: [UsageInput!]!) { ingest(events: $events) { accepted } }';
const LIMITED = `mutation ($events: [UsageInput!]!, $customer: ID!, $most: Long!) {
  ingest(events: $events, quotas: [{ where: { customer: { eq: $customer } }, period: "2026-03", sum: { inputTokens: $most } }]) { accepted }
}`;
const RANK_DRAWS = {
  'Skewed as in the log': () => undefined,
  'Drawn evenly': (random) => Math.floor(random() * CUSTOMERS.length),
};

const random = seededRandom(17);

function bodyOf(query, rank, most = 1e15) {
  const event = drawUsage(random, FIRST_MS + DAYS * DAY_MS - 1 - Math.floor(random() * 60_000), rank);
  return { query, variables: { events: [event], ...(query === LIMITED && { customer: event.customer, most }) } };
}

async function send({ url, query }, drawRank, durationMs) {
  let sent = 0;
  const endMs = performance.now() + durationMs;
  const connection = async () => {
    for (; performance.now() < endMs; sent++)
      assert.equal((await post(url, bodyOf(query, drawRank(random)))).ingest.accepted, 1);
  };
  const ms = await elapsedMs(() => Promise.all(Array.from({ length: CONNECTIONS }, connection)));
  return { sent, rate: (1000 * sent) / ms };
}

/** The median rate of each side, for each way of drawing customers. The first round only warms up. */
async function timeSides(sides, { quick }) {
  const rates = {};
  for (const [name, drawRank] of Object.entries(RANK_DRAWS)) {
    const taken = sides.map(() => []);
    for (let round = 0; round <= (quick ? 1 : 5); round++) {
      for (const [index, side] of sides.entries()) {
        const before = await side.total();
        const { sent, rate } = await send(side, drawRank, quick ? 200 : 3000);
        assert.equal(
          (await side.total()) - before,
          sent,
          'The stored total differs from the events that were accepted.',
        );
        if (round > 0) taken[index].push(rate);
      }
    }
    rates[name] = Object.fromEntries(sides.map((side, index) => [side.name, median(taken[index])]));
  }
  return rates;
}

export async function measure(run) {
  const size = comparedSizes(run).at(-1);
  const { folder } = await run.stores.loaded('tallyql', size);
  return inScratchFolder(async (root) => {
    const postgres = await startPostgres(root);
    try {
      note(`usage log, ${size}: loading PostgreSQL`);
      const peer = await startSide('PostgreSQL', usageOf(size), root, { connections: CONNECTIONS });
      await peer.call('load');
      cpSync(storeIn(folder), join(root, 'copy'), { recursive: true });
      const server = await startTallyql(['--data', join(root, 'copy')]);
      const ours = { url: server.url, total: () => totalAt(server.url) };
      const sides = [
        { name: 'plain', query: PLAIN, ...ours },
        { name: 'limited', query: LIMITED, ...ours },
        { name: 'PostgreSQL', query: LIMITED, url: await peer.call('serve'), total: () => peer.call('total') },
      ];
      for (const { url } of sides.slice(1)) await assert.rejects(post(url, bodyOf(LIMITED, 0, 1000)), /QUOTA_EXCEEDED/);
      note('usage log: mutations with quotas');
      const rates = await timeSides(sides, run);
      await Promise.all([server.close(), peer.close()]);
      return { size, rates };
    } finally {
      postgres.stop();
    }
  });
}

export function targets({ rates }) {
  const over = (name) => least(Object.values(rates), (sides) => sides.limited / sides[name]);
  return [
    atLeast('usage-quota', 'One-event mutations with a quota, over the rate without', over('plain'), 0.5),
    atLeast('usage-quota-postgres', "The same, over PostgreSQL's rate", over('PostgreSQL'), 1),
  ];
}

export function report({ size, rates }) {
  const rows = Object.entries(rates).map(([name, sides]) => [name, ...Object.values(sides).map(figure)]);
  return `### Quotas

Mutations a second, of one event each, over HTTP at ${CONNECTIONS} connections, into a store of ${size} events. The quota is on the tokens of the
customer's month. PostgreSQL stands behind the same Yoga, and has a covering index by customer and time. One call of a function there locks
the customer, adds up the month and inserts.

${table(['Customers', 'No quota', 'With a quota', 'PostgreSQL'], rows)}`;
}
