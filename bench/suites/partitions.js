// What partitioning costs a query, how even it is, and how fast it prunes.
import { datasetNamed } from '../datasets.js';
import { eventFile } from '../generator.js';
import { figure, inScratchFolder, mean, note, table } from '../measuring.js';
import { drawer, SHAPES } from '../queries.js';
import { open } from '../sides/tallyql.js';
import { atMost, greatest } from '../targets.js';
import { measurePruning } from './pruning.js';

function withLoaded(dataset, options, use) {
  return inScratchFolder(async (folder) => {
    const side = await open(dataset, folder);
    try {
      await side.load(options);
      const { segments } = (await side.store.query('{ dataset { segments { rows } } }')).dataset;
      const rows = segments.map((segment) => segment.rows);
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

export async function measure({ quick }) {
  note('partitions');
  const pruning = await measurePruning(quick);
  const millions = quick ? 1 : 10;
  const dataset = datasetNamed(`${millions}M-plain`);
  const coarse = await withLoaded(dataset, {}, (side) => meanBlocks(dataset, side));
  const targetRows = Math.round((1e6 * millions) / (10 * coarse.partitions));
  const fine = await withLoaded(dataset, { targetRows }, (side) => meanBlocks(dataset, side));
  const skewed = { ...dataset, csv: eventFile(2e5 * millions, { hotShare: 0.9 }) };
  const common = { partitionOn: ['userId'], timeChunk: 'ALL', targetRows: 1e4 * millions };
  const skew = {};
  for (const by of ['RANGE', 'HASH']) {
    skew[by] = {
      split: await withLoaded(skewed, { ...common, partition: by }),
      whole: await withLoaded(skewed, { ...common, partition: by, splitAbove: 1e7, maxRows: 1e7 }),
    };
  }
  return { millions, coarse, fine, skew, pruning };
}

export function report({ millions, coarse, fine, skew, pruning }) {
  const both = (cell) => [coarse, fine].map(cell);
  const largest = ({ largest: share, partitions }) => `${figure(share)} (of ${partitions})`;
  return `### Partitions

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

With a mix of equalities, lists and ranges, a count takes ${figure(pruning.few.ms)} ms over ${figure(pruning.few.partitions)} partitions, and ${figure(pruning.many.ms)} ms over the same
events in ${figure(pruning.many.partitions)}, of which pruning leaves ${figure(pruning.many.matched)} on average.`;
}

export function targets({ coarse, fine, skew, pruning: { few, many } }) {
  const blocks = greatest(SHAPES, ({ name }) => fine.blocks[name] / coarse.blocks[name]);
  const spread = greatest([coarse, fine], (sizes) => Math.max(sizes.largest - 1, 1 - sizes.least));
  const hot = 'Largest partition over the mean with a hot key';
  return [
    atMost('partitions-blocks', 'Blocks read with ten times the partitions, worst shape', blocks, 2),
    atMost('partitions-even', 'Furthest partition from the mean size, %', 100 * spread, 10),
    atMost('partitions-hot-range', `${hot}, range`, skew.RANGE.split.largest, 1.25),
    atMost('partitions-hot-hash', `${hot}, hash`, skew.HASH.split.largest, 1.5),
    atMost(
      'partitions-pruning',
      `A count over ${figure(many.partitions)} partitions, over one over ${few.partitions}`,
      many.ms / few.ms,
      3,
    ),
  ];
}
