// Durable mutations of usage events with ids, beside PostgreSQL with a primary key.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ONE_ROW } from '../../datasets.js';
import { startTallyql } from '../../load-generator.js';
import { figure, inScratchFolder, note, percentilesCell, table } from '../../measuring.js';
import { BATCH_EVENTS, CONNECTIONS, mutationBody, mutationCount, timeMutations } from '../../mutations.js';
import { startSide } from '../../side.js';
import { storeIn } from '../../sides/library.js';
import { startPostgres } from '../../sides/postgres-server.js';
import { atLeast } from '../../targets.js';
import { DEFINITION, usageBatches } from '../../usage/log.js';
import { usageOf } from '../../usage/stores.js';

async function intoTallyql(folder, bodies) {
  const schema = join(folder, 'schema.graphql');
  writeFileSync(schema, DEFINITION);
  const server = await startTallyql(['--data', storeIn(folder)], '--schema', schema);
  const result = await timeMutations(server.url, bodies);
  await server.close();
  return result;
}

async function intoPostgres(folder, bodies) {
  const postgres = await startPostgres(folder);
  try {
    const side = await startSide('PostgreSQL', usageOf(ONE_ROW), folder);
    const result = await timeMutations(await side.call('serve'), bodies, () => side.call('total'));
    await side.close();
    return result;
  } finally {
    postgres.stop();
  }
}

export async function measure({ quick }) {
  note('usage log: mutations');
  const batches = usageBatches(BATCH_EVENTS * mutationCount(quick));
  const bodies = Array.from(batches, (events) => mutationBody('UsageInput', events));
  return {
    tallyql: await inScratchFolder((folder) => intoTallyql(folder, bodies)),
    PostgreSQL: await inScratchFolder((folder) => intoPostgres(folder, bodies)),
  };
}

export function targets({ tallyql, PostgreSQL }) {
  return [
    atLeast('usage-mutations', "Durable mutations with ids, over PostgreSQL's rate", tallyql.rate / PostgreSQL.rate, 2),
  ];
}

export function report(sides) {
  const rows = Object.entries(sides).map(([name, side]) => [
    name,
    figure(side.rate),
    percentilesCell(side),
    figure(side.samples),
  ]);
  return `### Durable mutations

Mutations of ${figure(BATCH_EVENTS)} events with ids, into an empty store, over HTTP at ${CONNECTIONS} connections. PostgreSQL stands behind the same Yoga,
and its only index is the primary key.

${table(['', 'Events a second', 'p50 / p99, ms', 'Mutations'], rows)}`;
}
