// Loads from S3, zstd, a large archive and Kafka, each beside the plain way. It needs minio, kcat, zstd, gzip and tar.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MockKafka } from '../../../test/support/kafka.js';
import { Minio } from '../../../test/support/s3.js';
import { BIN, post, startTallyql } from '../../load-generator.js';
import { elapsedMs, figure, inScratchFolder, MIB, median, note, peakBytesOf, table } from '../../measuring.js';
import { BATCH_EVENTS, mutationBody, mutationCount, timeMutations, totalAt } from '../../mutations.js';
import { atLeast, atMost } from '../../targets.js';
import { DEFINITION, usageBatches, usageFile } from '../../usage/log.js';

const ROUNDS = 3;
/** Of about 32 MB in a full run, as a pipeline might write them. */
const PARTS = 10;
/** The mock keeps only 5 MiB of each partition, so the log is spread over as many topics as it needs. */
const BATCHES_PER_TOPIC = 130;

const inNewStore = (work) =>
  inScratchFolder((folder) => {
    writeFileSync(join(folder, 'schema.graphql'), DEFINITION);
    return work(['--data', join(folder, 'store'), '--schema', join(folder, 'schema.graphql')]);
  });

/** The whole command, with its start. */
function timeLoad(input, events, env) {
  return inNewStore(async (flags) => {
    let peakBytes = 0;
    const ms = await elapsedMs(async () => {
      const child = spawn(process.execPath, [BIN, 'load', input, ...flags], { env, stdio: 'ignore' });
      const watch = setInterval(() => {
        try {
          peakBytes = peakBytesOf(child.pid);
        } catch {
          // It has just ended.
        }
      }, 50);
      assert.deepEqual(await once(child, 'exit'), [0, null]);
      clearInterval(watch);
    });
    const answer = execFileSync(process.execPath, [BIN, 'query', '{ getCount { total } }', ...flags]);
    assert.equal(JSON.parse(answer).data.getCount.total, events);
    return { ms, peakBytes };
  });
}

function splitInto(folder, path) {
  mkdirSync(folder);
  const lines = 'NR == 1 { header = $0; next } { f = sprintf("%s/%02d.csv", to, int(n / size)); n += length + 1 }';
  const write = '!(f in seen) { seen[f]; print header > f } { print > f }';
  const size = Math.ceil(statSync(path).size / PARTS);
  execFileSync('awk', ['-v', `to=${folder}`, '-v', `size=${size}`, `${lines} ${write}`, path]);
}

async function timeFiles(folder, events) {
  const [path, parts] = [usageFile(events), join(folder, 'parts')];
  splitInto(parts, path);
  for (const program of ['gzip', 'zstd'])
    writeFileSync(join(folder, program), execFileSync(program, ['-c', path], { maxBuffer: 2 ** 30 }));
  const minio = await Minio.start('usage');
  try {
    await minio.put(Object.fromEntries(readdirSync(parts).map((name) => [name, readFileSync(join(parts, name))])));
    const inputs = { disk: parts, S3: 's3://usage', gzip: join(folder, 'gzip'), zstd: join(folder, 'zstd') };
    const timesMs = { disk: [], S3: [], gzip: [], zstd: [] };
    for (let round = 0; round < ROUNDS; round++)
      for (const [name, input] of Object.entries(inputs))
        timesMs[name].push((await timeLoad(input, events, { ...process.env, ...minio.envFor(minio.port) })).ms);
    return Object.fromEntries(Object.entries(timesMs).map(([name, times]) => [name, median(times)]));
  } finally {
    await minio.stop();
  }
}

async function timeArchive(folder, events) {
  const [parts, archive] = [join(folder, 'parts'), join(folder, 'usage.tar')];
  splitInto(parts, usageFile(events));
  execFileSync('tar', ['-cf', archive, '-C', parts, '.']);
  return { bytes: statSync(archive).size, ...(await timeLoad(archive, events)) };
}

/** From the server's start, so with connecting and without a warm-up. */
function timeKafka(kafka, topics, events) {
  return inNewStore(async (flags) => {
    const server = await startTallyql(flags, ...topics.flatMap((topic) => ['--kafka', kafka.address(topic)]));
    const isRead = ({ lag, error }) => assert.equal(error, null) || lag === 0;
    const ms = await elapsedMs(async () => {
      while (!(await post(server.url, { query: '{ sources { lag error } }' })).sources.every(isRead)) await sleep(50);
    });
    assert.equal(await totalAt(server.url), events);
    await server.close();
    return (1000 * events) / ms;
  });
}

async function timeStreams(quick) {
  const batches = [...usageBatches(BATCH_EVENTS * mutationCount(quick))];
  const bodies = batches.map((events) => mutationBody('UsageInput', events));
  const kafka = await MockKafka.start();
  try {
    const topics = [];
    for (let first = 0; first < batches.length; first += BATCHES_PER_TOPIC) {
      topics.push(`usage${topics.length}`);
      await kafka.produce(topics.at(-1), batches.slice(first, first + BATCHES_PER_TOPIC).flat(), { codec: 'lz4' });
    }
    const rates = { mutations: [], Kafka: [] };
    for (let round = 0; round < ROUNDS; round++) {
      await inNewStore(async (flags) => {
        const server = await startTallyql(flags);
        rates.mutations.push((await timeMutations(server.url, bodies)).rate);
        await server.close();
      });
      rates.Kafka.push(await timeKafka(kafka, topics, BATCH_EVENTS * batches.length));
    }
    return { topics: topics.length, mutations: median(rates.mutations), Kafka: median(rates.Kafka) };
  } finally {
    await kafka.stop();
  }
}

export async function measure({ quick }) {
  const [events, archived] = quick ? [100_000, 100_000] : [2_000_000, 12_500_000];
  note('usage log: Kafka');
  const streams = await timeStreams(quick);
  note('usage log: S3 and zstd');
  const loadMs = await inScratchFolder((folder) => timeFiles(folder, events));
  note('usage log: a large archive');
  return { events, loadMs, streams, archive: await inScratchFolder((folder) => timeArchive(folder, archived)) };
}

export function targets({ loadMs, streams, archive }) {
  return [
    atMost('usage-s3', 'A load from local S3, over that from disk', loadMs.S3 / loadMs.disk, 1.3),
    atMost('usage-zstd', 'A load of zstd, over that of gzip', loadMs.zstd / loadMs.gzip, 1.3),
    atLeast('usage-kafka', "Kafka's rate, over that of batched mutations", streams.Kafka / streams.mutations, 0.5),
    atMost('usage-archive', 'MiB to load a large archive', archive.peakBytes / MIB, 1024),
  ];
}

export function report({ events, loadMs, streams, archive }) {
  const seconds = Object.entries(loadMs).map(([name, ms]) => [name, figure(ms / 1000)]);
  return `### Sources

\`tallyql load\` of ${figure(events)} events: ${PARTS} CSV files from disk and from MinIO on the same machine, and one file packed by each program at its
default level. Each is the median of ${ROUNDS} turns.

${table(['From', 'Seconds'], seconds)}

A tar archive of ${figure(archive.bytes / 1e9)} GB loads in ${figure(archive.ms / 1000)} seconds, with ${figure(archive.peakBytes / MIB)} MiB at the peak.

A server stores ${figure(streams.Kafka)} events a second from Kafka, and ${figure(streams.mutations)} from mutations of ${figure(BATCH_EVENTS)}. The messages wait in ${streams.topics} topics
of librdkafka's mock cluster, compressed with LZ4, one event in each.`;
}
