// Finding and correcting single events, listing a customer's, and what snapshots and voids cost later queries.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { eventsIn } from '../../datasets.js';
import { seededRandom } from '../../generator.js';
import { figure, geometricMean, inScratchFolder, median, note, table } from '../../measuring.js';
import { startSide } from '../../side.js';
import { atMost, greatest, NO_GROWTH } from '../../targets.js';
import { DAYS, sampleUsage, startOfDay } from '../../usage/log.js';
import { RANKS } from '../../usage/queries.js';
import { usageOf } from '../../usage/stores.js';
import { ratiosOf, timeOf, timeQueries } from '../../usage/timing.js';

const BY_ID = { Finding: 'findOne', Voiding: 'voidOne', Amending: 'amendOne' };
const SNAPSHOT = 'before the voids';

/** The median of each call, which take turns. The first quarter of the rounds only warms up. */
async function medians(rounds, calls) {
  const timesMs = Object.keys(calls).map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, call] of Object.values(calls).entries()) timesMs[index].push(await call(round));
  return Object.fromEntries(Object.keys(calls).map((name, index) => [name, median(timesMs[index].slice(rounds / 4))]));
}

async function timePages(side, rounds) {
  const random = seededRandom(15);
  const pages = {};
  for (const [heat, [low, high]] of Object.entries(RANKS)) {
    const draw = () => {
      const day = Math.floor(random() * (DAYS - 29));
      return {
        rank: low + Math.floor(random() * (high - low)),
        range: { timestampFrom: startOfDay(day), timestampTo: startOfDay(day + 30) },
      };
    };
    // Each has a draw of its own, so that neither finds what the other has cached.
    pages[heat] = await medians(rounds, {
      count: () => side.call('countOf', draw()),
      page: () => side.call('firstPageOf', draw()),
    });
  }
  return pages;
}

export function measure(run) {
  const [small, large = small] = run.size ?? (run.quick ? ['0.02M', '0.1M'] : ['1M', '10M']);
  const [rounds, voids] = run.quick ? [4, 30] : [200, 10_000];
  return inScratchFolder(async (root) => {
    const copyOf = (folder, name) => {
      cpSync(folder, join(root, name), { recursive: true });
      return join(root, name);
    };
    const start = async (name, folder, settings, size = large) => ({
      ...(await startSide('tallyql', usageOf(size), folder, settings)),
      name,
    });
    const { folder: smallFolder } = await run.stores.loaded('tallyql', small);
    const { folder } = await run.stores.loaded('tallyql', large);

    note('usage log: corrections by id, pages and snapshots');
    const events = sampleUsage(eventsIn(large), Math.max(voids, 3 * rounds));
    const sides = [
      await start('small', copyOf(smallFolder, 'small'), {}, small),
      await start('large', copyOf(folder, 'large')),
    ];
    const pages = await timePages(sides[1], 2 * rounds);
    const snapshotAfterWrite = (side) => () => side.call('ingestOne').then(() => side.call('snapshot'));
    const snapshots = await medians(
      rounds,
      Object.fromEntries(sides.map((side) => [side.name, snapshotAfterWrite(side)])),
    );
    const corrections = Object.entries(BY_ID).map(([name, command], index) => [
      name,
      (round) => sides[1].call(command, events[3 * round + index]),
    ]);
    const byId = await medians(rounds, {
      ingest: () => sides[1].call('ingestOne'),
      ...Object.fromEntries(corrections),
    });
    for (const side of sides) await side.close();

    note(`usage log: ${voids} voids, and queries after them`);
    const voidedFolder = copyOf(folder, 'voided');
    const voiding = await start('voiding', voidedFolder);
    await voiding.call('snapshot', SNAPSHOT);
    const voidsMs = [];
    for (const event of events.slice(0, voids)) voidsMs.push(await voiding.call('voidOne', event));
    assert.equal(await voiding.call('total'), eventsIn(large) - voids);
    await voiding.close();
    const asOf = await start('asOf', copyOf(voidedFolder, 'as of'), { asOf: SNAPSHOT });
    const [fresh, voided] = [await start('plain', folder), await start('voided', voidedFolder)];
    const times = {
      asOf: await timeQueries([fresh, asOf], run.queries, run),
      voided: await timeQueries([fresh, voided], run.queries, { ...run, answersDiffer: true }),
    };
    for (const side of [fresh, asOf, voided]) await side.close();
    return { small, large, voids, byId, pages, snapshots, lastVoidsMs: median(voidsMs.slice(-rounds)), times };
  });
}

export function targets({ small, large, voids, byId, pages, snapshots, times }) {
  const slowdown = (side) => Math.max(...ratiosOf(times[side], side, 'plain'));
  return [
    ...Object.keys(BY_ID).map((name) =>
      atMost(
        `usage-${name.toLowerCase()}`,
        `${name} one event by id, over ingesting one`,
        byId[name] / byId.ingest,
        10,
      ),
    ),
    atMost(
      'usage-page',
      "A first page of a customer's events, over their count",
      greatest(Object.values(pages), ({ page, count }) => page / count),
      10,
    ),
    atMost(
      'usage-snapshot',
      `Making a snapshot at ${large} over ${small}`,
      snapshots.large / snapshots.small,
      NO_GROWTH,
    ),
    atMost('usage-as-of', 'A query with `asOf` over the plain one, worst query', slowdown('asOf'), 1.5),
    atMost(
      'usage-voided',
      `A query after ${figure(voids)} voids over the plain one, worst query`,
      slowdown('voided'),
      1.5,
    ),
  ];
}

export function report({ small, large, voids, byId, pages, snapshots, lastVoidsMs, times }) {
  const row = (what, ms, against, againstMs) => [
    what,
    figure(ms),
    `${figure(againstMs)} for ${against}`,
    figure(ms / againstMs),
  ];
  const single = [
    ...Object.keys(BY_ID).map((name) => row(`${name} one event by id`, byId[name], 'ingesting one', byId.ingest)),
    row(`Voiding one, after about ${figure(voids)} others`, lastVoidsMs, 'ingesting one', byId.ingest),
    ...Object.entries(pages).map(([heat, { page, count }]) =>
      row(`The first 100 events of a ${heat} customer's 30 days`, page, 'their count', count),
    ),
    row('Making a snapshot, just after a write', snapshots.large, `that at ${small}`, snapshots.small),
  ];
  const ratios = ['asOf', 'voided'].map((side) => ratiosOf(times[side], side, 'plain'));
  const queries = Object.entries(times.asOf).map(([name, cases], index) => [
    name,
    figure(timeOf(cases, 'plain')),
    ...ratios.map((each) => figure(each[index])),
  ]);
  return `### Corrections and snapshots

At ${large} events, through the library. The events are drawn from all over the log, and each void is a mutation of its own.

${table(['', 'Median, ms', 'Against, ms', 'Ratio'], single)}

The snapshot is from before the voids, and no compaction follows them.

${table(
  ['Query', 'Plain, ms', 'With `asOf`, times that', `After ${figure(voids)} voids, times that`],
  [...queries, ['**Geometric mean**', '', ...ratios.map((each) => `**${figure(geometricMean(each))}**`)]],
)}`;
}
