// A steady load of every kind of request on one real server, which must end with exact totals and flat memory.
//
//   node test/soak/mixed.js [--minutes 80] [--seed 1] [--store URL] [-- flags for tallyql serve]
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { CRITERION, judgeMemory, MINUTES_MIN, median } from './flat-memory.js';
import { Clients, SDL } from './mixed-clients.js';
import { Random } from './random.js';
import { Deployment } from './server.js';

const MIB = 2 ** 20;
/** These give the smallest cache, which the history overfills, and a flush every few seconds. */
const SERVE_FLAGS = ['--memory-mb', '640', '--workers', '2', '--seal-rows', '2000'];
const CACHE_FULL_BYTES = 31 * MIB;
/**
 * Each client's method, and the minimum interval between its requests in milliseconds. The intervals are short enough
 * for memory to settle in the first quarter of a run.
 */
const WRITERS = [
  ['mutate', 20],
  ['mutate', 20],
  ['upload', 1600],
  ['replace', 2300],
];
const READERS = [
  ['queryHistory', 35],
  ['querySeries', 35],
  ['page', 1600],
  ['watch', 1000],
  ['watch', 1000],
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    minutes: { type: 'string', default: '80' },
    seed: { type: 'string', default: '1' },
    store: { type: 'string' },
  },
});
const seconds = Math.round(60 * Number(values.minutes));
if (!(seconds >= 6)) throw new Error('Give --minutes a number from 0.1 up.');
const deployment = new Deployment(SDL, values.store);
const server = await deployment.serve([...SERVE_FLAGS, ...positionals]).ready();
const clients = new Clients(server, new Random(values.seed));
const done = {};
const rssSamples = [];
let cacheFullAt;

/** Starts the clients. Returns a function that stops them and waits for their last requests. */
function start(kinds) {
  let isStopped = false;
  const loops = kinds.map(async ([kind, gapMs]) => {
    while (!isStopped) {
      await Promise.all([clients[kind](), sleep(gapMs)]);
      done[kind] = (done[kind] ?? 0) + 1;
    }
  });
  return () => {
    isStopped = true;
    return Promise.all(loops);
  };
}

async function sample(second) {
  const metrics = await (await fetch(`${server.origin}/metrics`)).text();
  const read = (name) => Number(metrics.match(new RegExp(`^${name} (\\S+)`, 'm'))[1]);
  const cacheBytes = read('tallyql_cache_bytes');
  rssSamples.push(read('process_resident_memory_bytes') / MIB);
  if (cacheBytes >= CACHE_FULL_BYTES) cacheFullAt ??= second;
  if (server.failures.length > 0) throw new Error(`The server logged a failure: ${server.failures[0]}`);
  if (second % 60 !== 0) return;
  const minute = rssSamples.slice(-60);
  const [rss, peak, cache] = [median(minute), Math.max(...minute), cacheBytes / MIB].map(Math.round);
  console.log(`minute ${second / 60}: RSS ${rss} MiB (peak ${peak}), cache ${cache} MiB, ${clients.events} events`);
}

await server.checkEmpty();
await clients.loadHistory();
console.log(`Loaded ${clients.events} events of history. Memory is flat if ${CRITERION}.`);
const [stopWriters, stopReaders] = [start(WRITERS), start(READERS)];
for (let second = 1; second <= seconds; second++) await Promise.all([sample(second), sleep(1000)]);
// Stop the readers first, because a subscription needs further writes in order to finish.
await stopReaders();
await stopWriters();
console.log('Done:', done);

await clients.checkTotals();
await server.stop();
await deployment.verify();
const restarted = await deployment.serve(positionals).ready();
await clients.checkTotals(restarted);
await restarted.stop();
console.log(`The count and sum of every user and service are exact, also after a restart: ${clients.events} events.`);

const { early, late, isFlat } = judgeMemory(rssSamples, seconds / 60);
console.log(`Median RSS: ${early.toFixed(1)} MiB in the second quarter, ${late.toFixed(1)} MiB in the last.`);
if (seconds < 60 * MINUTES_MIN) console.log(`Memory is not judged in a run of less than ${MINUTES_MIN} minutes.`);
else if (!(cacheFullAt <= seconds / 4))
  throw new Error('The cache did not fill in the first quarter. Load more history.');
else if (!isFlat) throw new Error('Memory is not flat.');
else console.log(`Memory is flat. The cache was full after ${cacheFullAt} s.`);
