// Each target beside what was measured.
import { figure, geometricMean, table } from './measuring.js';
import { KINDS, SHAPES } from './queries.js';
import { EMBEDDED, STALE, sharesOf } from './suites/cluster.js';
import { STOCK } from './suites/http.js';
import { RAW_PEERS, ROLLUP_PEERS, ratios } from './suites/latency.js';

const MIB = 2 ** 20;
const atLeast = (what, measured, goal) => [what, `at least ${goal}`, measured, measured >= goal];
const atMost = (what, measured, goal) => [what, `at most ${figure(goal)}`, measured, measured <= goal];
const least = (items, ratioOf) => Math.min(...items.map(ratioOf));
const greatest = (items, ratioOf) => Math.max(...items.map(ratioOf));

function queryTargets({ raw, rollups }) {
  const leastOverDuckDb = (kinds) => Math.min(...ratios(raw.warm, 'DuckDB', kinds));
  return [
    ...RAW_PEERS.map((peer) =>
      atLeast(`Times faster than ${peer}, geometric mean`, geometricMean(ratios(raw.warm, peer)), 20),
    ),
    ...ROLLUP_PEERS.map((peer) =>
      atLeast(`Times faster than ${peer.replace(',', ' with')}`, geometricMean(ratios(rollups.warm, peer)), 3),
    ),
    atLeast(
      'Times faster than the best peer, on the closest query',
      Math.min(...RAW_PEERS.flatMap((peer) => ratios(raw.warm, peer))),
      1,
    ),
    atLeast(
      'Times faster than DuckDB, on the closest of the four shapes',
      leastOverDuckDb(KINDS.filter(({ isShape }) => isShape)),
      5,
    ),
    atLeast(
      'The same, of two ranges and the top ten',
      leastOverDuckDb(KINDS.filter(({ b }) => b === 'range' || b === 'top')),
      5,
    ),
  ];
}

function httpTargets({ shapes, aliases, mutations, underLoad }) {
  const over = (peer) => least(SHAPES, ({ name }) => shapes[name].tallyql / shapes[name][peer]);
  return [
    atLeast('Throughput over that of Yoga returning a constant, worst shape', over(STOCK), 0.8),
    atLeast('Throughput over that of PostGraphile, worst shape', over('PostGraphile'), 5),
    atLeast(
      'The same, as a geometric mean of the shapes',
      geometricMean(SHAPES.map(({ name }) => shapes[name].tallyql / shapes[name].PostGraphile)),
      5,
    ),
    atLeast('Twenty requests over one with twenty aliases', aliases.apartMs / aliases.togetherMs, 3),
    atLeast("Durable mutations, over PostgreSQL's rate", mutations.tallyql / mutations.PostgreSQL, 2),
    atMost('p99 during a load and compaction, over idle', underLoad.busy.p99 / underLoad.idle.p99, 5),
  ];
}

function sizeTargets({ loading: { sides }, growth, formats }) {
  const [small, large] = growth.sizes;
  return [
    atMost("Load time, over DuckDB's", sides.tallyql.loadMs / sides.DuckDB.loadMs, 1),
    atMost("Disk, over DuckDB's", sides.tallyql.diskBytes / sides.DuckDB.diskBytes, 1.25),
    atMost(
      `p50 at ${large} over ${small}, worst shape`,
      greatest(Object.values(growth.times), (times) => times[large].p50 / times[small].p50),
      2,
    ),
    atMost(`Load time at ${large} over ${small}`, growth.loads[large].loadMs / growth.loads[small].loadMs, 12),
    atMost(`Start to first answer at ${large}, over an empty store`, growth.startMs.full / growth.startMs.empty, 2),
    atMost(`MiB to load or serve ${large}`, Math.max(growth.loads[large].peakBytes, growth.servingBytes) / MIB, 1024),
    atMost(
      'MiB to load a large file, worst format',
      greatest(Object.values(formats.formats), ({ peakBytes }) => peakBytes / MIB),
      1024,
    ),
  ];
}

function layoutTargets({ partitions: { coarse, fine, skew, pruning }, writing: { scratch, compacted } }) {
  const peaks = Object.values(scratch);
  return [
    atMost(
      'Blocks read with ten times the partitions, worst shape',
      greatest(SHAPES, ({ name }) => fine.blocks[name] / coarse.blocks[name]),
      2,
    ),
    atMost(
      'Furthest partition from the mean size, %',
      100 * greatest([coarse, fine], (sizes) => Math.max(sizes.largest - 1, 1 - sizes.least)),
      10,
    ),
    atMost('Largest partition over the mean with a hot key, range', skew.RANGE.split.largest, 1.25),
    atMost('The same, hash', skew.HASH.split.largest, 1.5),
    atMost('Pruning 2,048 partitions over pruning 16', pruning.manyUs / pruning.fewUs, 3),
    atLeast('Testing each of 2,048 over pruning them', pruning.eachUs / pruning.manyUs, 50),
    atMost('Scratch of a long early load over that of a short one', Math.max(...peaks) / Math.min(...peaks), 1.2),
    atMost('Queries after small mutations over after a load, worst kind', compacted.worst, 1.5),
  ];
}

function clusterTargets(cluster) {
  const overEmbedded = greatest(Object.values(cluster.times), (times) => times[STALE] / times[EMBEDDED]);
  return [
    atMost('Latency on MongoDB with bounded staleness over embedded, worst shape', overEmbedded, 2),
    atMost('Bytes on the fuller of two shards, %', 100 * Math.max(...sharesOf(cluster)), 70),
  ];
}

export function targetsTable(results) {
  const main = results.latency.datasets[results.latency.main];
  const targets = [
    ...queryTargets(main),
    ...httpTargets(main.http),
    ...sizeTargets(results),
    ...layoutTargets(results),
    ...(results.cluster ? clusterTargets(results.cluster) : []),
  ];
  return table(
    ['What', 'Target', 'Measured'],
    targets.map(([what, goal, measured, isMet]) => [
      what,
      goal,
      isMet ? figure(measured) : `**${figure(measured)}, missed**`,
    ]),
  );
}
