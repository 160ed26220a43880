// The same events in a folder and in a sharded MongoDB on one host, over HTTP.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { blockKey } from '../../dist/catalog/blocks/block-cache.js';
import { encodeRun } from '../../dist/catalog/version/run.js';
import { Engine } from '../../dist/engine/engine.js';
import { Cluster } from '../../test/cluster/cluster.js';
import { datasetNamed } from '../datasets.js';
import { BIN, post, startTallyql } from '../load-generator.js';
import { elapsedMs, figure, inScratchFolder, median, note, table } from '../measuring.js';
import { drawer, SHAPES } from '../queries.js';
import { mutationRate, shapeBody } from './http.js';

const DATASET = '10M-plain';
const EVENTS = 10_000_000;
const DATABASE = 'bench';
const STALENESS_SECONDS = 1;
const BATCH_BLOCKS = 256;
export const [EMBEDDED, STALE, EXACT] = ['Embedded', `\`--staleness ${STALENESS_SECONDS}\``, 'MongoDB, default'];

/** One client. The servers take turns at each query, and must agree. The first pass warms the caches. */
async function measureLatency(dataset, servers) {
  const times = {};
  for (const [seed, kind] of SHAPES.entries()) {
    const draw = drawer(dataset, kind, seed);
    const taken = Object.fromEntries(Object.keys(servers).map((name) => [name, []]));
    const bodies = Array.from({ length: 500 }, () => shapeBody(dataset, kind, draw()));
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

async function measureStore(storeUrl) {
  const engine = await Engine.open({ storeUrl });
  const { catalog } = engine;
  const runs = catalog.current.datasets.get('Event').runs.all;
  const readMs = async (blocks) => {
    const times = [];
    for (let round = 0; round < 200; round++) {
      const { id, indexes } = runs[round % runs.length];
      const [first] = indexes[0].tables;
      const keys = Array.from({ length: blocks }, (_, index) =>
        blockKey(id, first.id, 1 + ((round + index) % first.blocks)),
      );
      times.push(await elapsedMs(() => catalog.store.getMany(keys)));
    }
    return median(times);
  };
  const measured = {
    oneBlockMs: await readMs(1),
    batchMs: await readMs(BATCH_BLOCKS),
    manifestBytesPerSegment:
      runs.reduce((sum, run) => sum + encodeRun(run).length, 0) / runs.flatMap(({ segments }) => segments).length,
  };
  await engine.close();
  return measured;
}

export async function measure() {
  note(`${DATASET}: on MongoDB`);
  const dataset = datasetNamed(DATASET);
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
        elapsedMs(() =>
          promisify(execFile)(process.execPath, [BIN, 'load', dataset.csv, '--schema', schema, ...storeLocation]),
        );
      const loadMs = { [EMBEDDED]: await load(local), [EXACT]: await load(shared) };
      const shardBytes = await cluster.bytesByShard(DATABASE);
      const store = await measureStore(shared[1]);
      const servers = {
        [EMBEDDED]: await startTallyql(local),
        [STALE]: await startTallyql(shared, '--staleness', String(STALENESS_SECONDS)),
        [EXACT]: await startTallyql(shared),
      };
      const times = await measureLatency(dataset, servers);
      const mutations = {};
      for (const name of [EMBEDDED, EXACT])
        mutations[name] = await mutationRate(servers[name].url, 10, { hasBytes: false });
      for (const server of Object.values(servers)) await server.close();
      const { version } = await cluster.client.db('admin').command({ buildInfo: 1 });
      return { version, loadMs, shardBytes, ...store, times, mutations };
    });
  } finally {
    await cluster.stop();
  }
}

const totalBytes = ({ shardBytes }) => Object.values(shardBytes).reduce((sum, bytes) => sum + bytes);
export const sharesOf = (result) => Object.values(result.shardBytes).map((bytes) => bytes / totalBytes(result));

export function report(result) {
  const { version, times, loadMs, mutations, oneBlockMs, batchMs } = result;
  const sides = [EMBEDDED, STALE, EXACT];
  const row = (name, amounts, scale = 1) => [
    name,
    ...sides.map((side) => (amounts[side] ? figure(amounts[side] * scale) : '')),
  ];
  const shares = sharesOf(result).map((share) => `${figure(100 * share)}%`);
  return `## On MongoDB

10M events, with MongoDB ${version} on the same machine: a config server, shards of three members and of one, and a router.
One client asks each server in turn, and every query has been asked once before, so its blocks are cached.

${table(
  ['', ...sides],
  [
    ...SHAPES.map(({ name }) => row(`${name}: p50 over HTTP, ms`, times[name])),
    row('Load, s', loadMs, 1 / 1000),
    row('Events a second in mutations of 1,000, 4 connections', mutations),
  ],
)}

The shards hold ${shares.join(' and ')} of the documents' ${figure(totalBytes(result) / EVENTS)} bytes an event. Reading one block takes ${figure(oneBlockMs)} ms,
and ${BATCH_BLOCKS} at once ${figure(batchMs)} ms.`;
}

/** What the measured figures imply for a store far larger than any that was measured. */
export function estimate(result) {
  const { oneBlockMs, batchMs, manifestBytesPerSegment, loadMs } = result;
  const [events, days, segmentRows, runRows, shardBytes] = [100e9, 400, 500_000, 16e6, 250e9];
  const bytes = (events * totalBytes(result)) / EVENTS;
  const runsPerDay = Math.ceil(events / days / runRows);
  const coldRow = (name, runsEachDay) => {
    const reads = 2 * 90 * runsEachDay;
    const ms =
      oneBlockMs +
      Math.max(2, Math.ceil(reads / BATCH_BLOCKS)) * oneBlockMs +
      (reads * (batchMs - oneBlockMs)) / BATCH_BLOCKS;
    return [name, `${figure(ms)} ms`, `A directory and a block in each of ${figure(90 * runsEachDay)} runs`];
  };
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
        'Manifest, which every server reads at its start and keeps',
        `${figure(((events / segmentRows) * manifestBytesPerSegment) / 1e6)} MB as stored`,
        `${figure(events / segmentRows)} segments of ${figure(manifestBytesPerSegment)} bytes`,
      ],
      [
        'Loading it all',
        `${figure((loadMs[EXACT] * events) / EVENTS / 3_600_000)} loader-hours`,
        'The measured load, which shared its cores with the cluster',
      ],
      coldRow("A customer's 90 days, uncached, if each day was one load", 1),
      coldRow(`The same, if events came by mutation, leaving ${runsPerDay} runs a day`, runsPerDay),
    ],
  );
}
