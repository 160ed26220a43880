// The usage of 1,000 customers as a gateway asks for it, beside the same figures by `groups`.
import assert from 'node:assert/strict';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../generator.js';
import { post, startTallyql } from '../../load-generator.js';
import { elapsedMs, figure, inScratchFolder, median, note, table } from '../../measuring.js';
import { storeIn } from '../../sides/library.js';
import { atMost, greatest } from '../../targets.js';
import { CUSTOMERS, DEFINITION } from '../../usage/log.js';
import { comparedSizes } from '../../usage/stores.js';

const ENTITIES = 1000;
const MARCH = 'period: "2026-03"';
const SHAPES = {
  "A month's total and cost": [MARCH, 'total sum { cost }'],
  "A month's calls by day": [`${MARCH}, granularity: DAY`, 'count'],
};

function drawCustomers(random) {
  const drawn = new Set();
  while (drawn.size < ENTITIES) drawn.add(CUSTOMERS[Math.floor(random() * CUSTOMERS.length)]);
  return [...drawn];
}

/** Each round has other customers. The first few only warm up. */
async function timeShape(url, [args, selection], rounds) {
  const random = seededRandom(20);
  const byEntities = `query ($all: [_Any!]!) { _entities(representations: $all) { ... on Customer { usage(${args}) { ${selection} } } } }`;
  const byGroups = `query ($ids: [ID!]!) { getCount(where: { customer: { in: $ids } }, ${args}) {
    groups(by: [customer], first: ${ENTITIES}, orderBy: KEY_ASC) { nodes { key { customer } ${selection} } } } }`;
  const timesMs = { entities: [], groups: [] };
  for (let round = -5; round < rounds; round++) {
    const ids = drawCustomers(random);
    const bodies = {
      entities: { query: byEntities, variables: { all: ids.map((id) => ({ __typename: 'Customer', id })) } },
      groups: { query: byGroups, variables: { ids } },
    };
    const answers = {};
    for (const way of round % 2 === 0 ? ['entities', 'groups'] : ['groups', 'entities']) {
      const ms = await elapsedMs(async () => {
        answers[way] = await post(url, bodies[way]);
      });
      if (round >= 0) timesMs[way].push(ms);
    }
    for (const { key, ...figures } of answers.groups.getCount.groups.nodes)
      assert.deepEqual(answers.entities._entities[ids.indexOf(key.customer)].usage, figures);
  }
  return { entities: median(timesMs.entities), groups: median(timesMs.groups) };
}

export async function measure(run) {
  const size = comparedSizes(run).at(-1);
  const { folder } = await run.stores.loaded('tallyql', size);
  return inScratchFolder(async (root) => {
    const [store, schema] = [join(root, 'copy'), join(root, 'schema.graphql')];
    cpSync(storeIn(folder), store, { recursive: true });
    writeFileSync(schema, DEFINITION.replace('customer: ID!', '$& @entity(type: "Customer")'));
    const server = await startTallyql(['--data', store], '--schema', schema);
    note('usage log: entities');
    const shapes = {};
    for (const [name, shape] of Object.entries(SHAPES))
      shapes[name] = await timeShape(server.url, shape, run.quick ? 6 : 40);
    await server.close();
    return { size, shapes };
  });
}

export function targets({ shapes }) {
  const ratio = greatest(Object.values(shapes), ({ entities, groups }) => entities / groups);
  return [atMost('usage-entities', "1,000 customers' usage for a gateway, over the time by groups", ratio, 2)];
}

export function report({ size, shapes }) {
  const rows = Object.entries(shapes).map(([name, { entities, groups }]) => [name, figure(entities), figure(groups)]);
  return `### For a gateway

Median milliseconds over HTTP for ${figure(ENTITIES)} customers drawn evenly, on ${size} events. The request is the one that a gateway sends, and the
gateway's own time is not in it.

${table(['', '`_entities`', '`groups`'], rows)}`;
}
