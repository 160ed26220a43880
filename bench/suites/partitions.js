// What partitioning costs a query, how even it is, and how fast it prunes.
import assert from 'node:assert/strict';
import { readFilter } from '../../dist/model/filter/filter-input.js';
import { KeyRangeTree } from '../../dist/model/filter/key-range-tree.js';
import { defaultDataset } from '../../dist/model/schema/definition.js';
import { ALL_TIME } from '../../dist/model/time/time.js';
import { compareValues } from '../../dist/model/values/values.js';
import { pruneRanges } from '../../dist/partition/pruning.js';
import { summarise } from '../../dist/query/result/summary.js';
import { datasetNamed } from '../datasets.js';
import { eventFile, seededRandom } from '../generator.js';
import { figure, inScratchFolder, mean, median, note, table } from '../measuring.js';
import { drawer, SHAPES } from '../queries.js';
import { open } from '../sides/tallyql.js';

const KEYS = 1_000_000;

function withLoaded(dataset, options, use) {
  return inScratchFolder(async (folder) => {
    const side = await open(dataset, folder);
    try {
      await side.load(options);
      const rows = summarise(side.engine.catalog.current, side.engine.dataset())
        .segments()
        .map((segment) => segment.rows);
      const sizes = {
        partitions: rows.length,
        least: Math.min(...rows) / mean(rows),
        largest: Math.max(...rows) / mean(rows),
      };
      return { ...sizes, ...(await use?.(side)) };
    } finally {
      await side.close();
    }
  });
}

async function meanBlocks(dataset, side) {
  const blocks = {};
  for (const kind of SHAPES) {
    const draw = drawer(dataset, kind, 1);
    const read = [];
    for (let query = 0; query < 500; query++) read.push((await side.plan(kind, draw())).blocksRead);
    blocks[kind.name] = mean(read);
  }
  return { blocks };
}

/** The plain way to prune: ask of each partition in turn whether the filter can match between its bounds. */
function mayMatch(filter, partition) {
  if (typeof filter === 'boolean') return filter;
  if (filter.kind === 'and') return filter.parts.every((part) => mayMatch(part, partition));
  if (filter.kind === 'or') return filter.parts.some((part) => mayMatch(part, partition));
  if (filter.dimension !== 'userId') return true;
  const { lower, upper } = partition;
  for (let edge = 0; edge < filter.values.length; edge += 2) {
    const [from, to] = [filter.values[edge], filter.values[edge + 1]];
    if ((!upper || compareValues(from, upper[0]) < 0) && (to === undefined || compareValues(lower[0] ?? null, to) < 0))
      return true;
  }
  return false;
}

function measurePruning() {
  const dataset = defaultDataset();
  const random = seededRandom(3);
  const key = () => Math.floor(KEYS * random());
  const range = (first) => ({ gte: first, lt: first + 2000 });
  const drawWhere = [
    () => ({ userId: { eq: key() } }),
    () => ({ userId: range(key()), serviceId: { eq: 3 } }),
    () => ({ userId: { in: [key(), key(), key()] } }),
    () => ({ or: [{ userId: range(key()) }, { userId: { eq: key() } }] }),
  ];
  const filters = Array.from({ length: 2000 }, (_, index) =>
    readFilter(dataset, { where: drawWhere[index % drawWhere.length]() }),
  );
  const partitionsOf = (count) => {
    const bound = (index) => [Math.floor((index * KEYS) / count)];
    return Array.from({ length: count }, (_, index) => ({
      lower: index > 0 ? bound(index) : [],
      upper: index + 1 < count ? bound(index + 1) : undefined,
    }));
  };
  const [few, many] = [partitionsOf(16), partitionsOf(2048)];
  const order = dataset.dimensions.slice(0, 1);
  const search = (partitions, filter) =>
    pruneRanges(partitions, new KeyRangeTree(filter, order), 1, ALL_TIME).reduce(
      (sum, [start, end]) => sum + end - start,
      0,
    );
  const testEach = (partitions, filter) => partitions.filter((partition) => mayMatch(filter, partition)).length;
  const ways = {
    few: (filter) => search(few, filter),
    many: (filter) => search(many, filter),
    each: (filter) => testEach(many, filter),
  };
  assert.deepEqual(filters.map(ways.many), filters.map(ways.each));
  const rounds = { few: [], many: [], each: [] };
  for (let round = 0; round < 9; round++) {
    for (const [name, prune] of Object.entries(ways)) {
      const startMs = performance.now();
      assert.ok(filters.every((filter) => prune(filter) > 0));
      rounds[name].push((1000 * (performance.now() - startMs)) / filters.length);
    }
  }
  return { fewUs: median(rounds.few), manyUs: median(rounds.many), eachUs: median(rounds.each) };
}

export async function measure({ quick }) {
  note('partitions');
  const pruning = measurePruning();
  const millions = quick ? 1 : 10;
  const dataset = datasetNamed(`${millions}M-plain`);
  const coarse = await withLoaded(dataset, {}, (side) => meanBlocks(dataset, side));
  const targetRows = Math.round((1e6 * millions) / (10 * coarse.partitions));
  const fine = await withLoaded(dataset, { targetRows }, (side) => meanBlocks(dataset, side));
  const skewed = { ...dataset, csv: eventFile(2e5 * millions, { hotShare: 0.9 }) };
  const common = { on: ['userId'], timeChunk: 'ALL', targetRows: 1e4 * millions };
  const skew = {};
  for (const by of ['RANGE', 'HASH']) {
    skew[by] = {
      split: await withLoaded(skewed, { ...common, by }),
      whole: await withLoaded(skewed, { ...common, by, splitAbove: 1e7, maxRows: 1e7 }),
    };
  }
  return { millions, coarse, fine, skew, pruning };
}

export function report({ millions, coarse, fine, skew, pruning }) {
  const both = (cell) => [coarse, fine].map(cell);
  const largest = ({ largest: share, partitions }) => `${figure(share)} (of ${partitions})`;
  return `## Partitions

The same ${millions}M events as loaded by default, and cut into ten times the partitions:

${table(
  ['', ...both(({ partitions }) => `${partitions} partitions`)],
  [
    ...SHAPES.map(({ name }) => [`${name}: mean blocks read`, ...both(({ blocks }) => figure(blocks[name]))]),
    [
      'Least and largest partition, over the mean',
      ...both((sizes) => `${figure(sizes.least)} to ${figure(sizes.largest)}`),
    ],
  ],
)}

With 90% of ${millions / 5}M events on one user, the largest partition over the mean:

${table(
  ['', 'Hot key split', 'Hot key kept whole'],
  Object.entries(skew).map(([by, { split, whole }]) => [by.toLowerCase(), largest(split), largest(whole)]),
)}

Pruning by a mix of equalities, lists and ranges takes ${figure(pruning.fewUs)} µs over 16 partitions and ${figure(pruning.manyUs)} µs over 2,048. Testing each
of the 2,048 against the filter takes ${figure(pruning.eachUs)} µs.`;
}
