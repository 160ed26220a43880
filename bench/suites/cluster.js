// The same events in a folder and in a sharded MongoDB on one host, over HTTP.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster } from '../../test/cluster/cluster.js';
import { datasetNamed, eventsIn } from '../datasets.js';
import { post, runTallyql, startTallyql } from '../load-generator.js';
import { elapsedMs, figure, inScratchFolder, median, note, table } from '../measuring.js';
import { mutationCount, narrowBodies, timeMutations } from '../mutations.js';
import { drawer, SHAPES } from '../queries.js';
import { atMost, greatest } from '../targets.js';
import { shapeBody } from './http.js';

const DATABASE = 'bench';
const STALENESS_SECONDS = 1;
const [EMBEDDED, STALE, EXACT] = ['Embedded', `\`--staleness ${STALENESS_SECONDS}\``, 'MongoDB, default'];

/** One client. The servers take turns at each query, and must agree. The first pass warms the caches. */
async function measureLatency(dataset, servers, quick) {
  const times = {};
  for (const [seed, kind] of SHAPES.entries()) {
    const draw = drawer(dataset, kind, seed);
    const taken = Object.fromEntries(Object.keys(servers).map((name) => [name, []]));
    const bodies = Array.from({ length: quick ? 20 : 500 }, () => shapeBody(dataset, kind, draw()));
    for (const body of [...bodies, ...bodies]) {
      const answers = [];
      for (const [name, { url }] of Object.entries(servers))
        taken[name].push(await elapsedMs(async () => answers.push(await post(url, body))));
      for (const answer of answers) assert.deepEqual(answer, answers[0]);
    }
    times[kind.name] = Object.fromEntries(
      Object.entries(taken).map(([name, all]) => [name, median(all.slice(bodies.length))]),
    );
  }
  return times;
}

export async function measure({ quick }) {
  const size = quick ? '0.3M' : '10M';
  note(`${size}: on MongoDB`);
  const dataset = datasetNamed(`${size}-plain`);
  const cluster = await Cluster.start();
  try {
    return await inScratchFolder(async (folder) => {
      const schema = join(folder, 'schema.graphql');
      writeFileSync(schema, dataset.sdl);
      const [local, shared] = [
        ['--data', join(folder, 'data')],
        ['--store', `${cluster.url}/${DATABASE}`],
      ];
      const load = (storeLocation) =>
        elapsedMs(() => runTallyql('load', dataset.csv, '--schema', schema, ...storeLocation));
      const loadMs = { [EMBEDDED]: await load(local), [EXACT]: await load(shared) };
      const shardBytes = await cluster.bytesByShard(DATABASE);
      const servers = {
        [EMBEDDED]: await startTallyql(local),
        [STALE]: await startTallyql(shared, '--staleness', String(STALENESS_SECONDS)),
        [EXACT]: await startTallyql(shared),
      };
      const times = await measureLatency(dataset, servers, quick);
      const bodies = narrowBodies(mutationCount(quick), { hasBytes: false });
      const mutations = {};
      for (const name of [EMBEDDED, EXACT]) mutations[name] = (await timeMutations(servers[name].url, bodies)).rate;
      for (const server of Object.values(servers)) await server.close();
      const { version } = await cluster.client.db('admin').command({ buildInfo: 1 });
      return { size, version, loadMs, shardBytes, times, mutations };
    });
  } finally {
    await cluster.stop();
  }
}

const totalBytes = ({ shardBytes }) => Object.values(shardBytes).reduce((sum, bytes) => sum + bytes);
const sharesOf = (result) => Object.values(result.shardBytes).map((bytes) => bytes / totalBytes(result));

export function report(result) {
  const { size, version, times, loadMs, mutations } = result;
  const sides = [EMBEDDED, STALE, EXACT];
  const row = (name, amounts, scale = 1) => [
    name,
    ...sides.map((side) => (amounts[side] ? figure(amounts[side] * scale) : '')),
  ];
  const shares = sharesOf(result).map((share) => `${figure(100 * share)}%`);
  return `### On MongoDB

${size} events, with MongoDB ${version} on the same machine: a config server, shards of three members and of one, and a router.
One client asks each server in turn, and every query has been asked once before, so its blocks are cached.
These loads are by \`tallyql load\`, and include its start.

${table(
  ['', ...sides],
  [
    ...SHAPES.map(({ name }) => row(`${name}: p50 over HTTP, ms`, times[name])),
    row('Load, s', loadMs, 1 / 1000),
    row('Events a second in mutations of 1,000, 4 connections', mutations),
  ],
)}

The shards hold ${shares.join(' and ')} of the documents' ${figure(totalBytes(result) / eventsIn(size))} bytes an event.`;
}

/** What the measured figures imply for a store far larger than any that was measured. */
export function estimate(result) {
  const { size, loadMs } = result;
  const [events, shardBytes] = [100e9, 250e9];
  const bytes = (events * totalBytes(result)) / eventsIn(size);
  return table(
    ['What', 'Estimate', 'From'],
    [
      ['Documents', `${figure(bytes / 1e9)} GB, and three times that with replicas`, 'The measured bytes an event'],
      [
        'Shards',
        figure(Math.ceil(bytes / shardBytes)),
        `${figure(shardBytes / 1e9)} GB each, so that much of it fits their memory`,
      ],
      [
        'Loading it all',
        `${figure((loadMs[EXACT] * events) / eventsIn(size) / 3_600_000)} loader-hours`,
        'The measured load, which shared its cores with the cluster',
      ],
    ],
  );
}

export function targets(result) {
  const overEmbedded = greatest(Object.values(result.times), (times) => times[STALE] / times[EMBEDDED]);
  return [
    atMost('cluster-latency', 'Latency on MongoDB with bounded staleness over embedded, worst shape', overEmbedded, 2),
    atMost('cluster-shards', 'Bytes on the fuller of two shards, %', 100 * Math.max(...sharesOf(result)), 70),
  ];
}
