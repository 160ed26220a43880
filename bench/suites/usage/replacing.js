// Replacing one customer's day, in a small store and a large one.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { eventsIn } from '../../datasets.js';
import { figure, inScratchFolder, median, note, table } from '../../measuring.js';
import { startSide } from '../../side.js';
import { atMost, greatest } from '../../targets.js';
import { DAYS, rankWith } from '../../usage/log.js';
import { comparedSizes, usageOf } from '../../usage/stores.js';

/** The busiest customer's day grows with the log. The other change is of one size, so only the store grows. */
const [BUSIEST, FIXED] = ['The busiest customer', 'About 20 events'];
const RANK_IN = { [BUSIEST]: () => 0, [FIXED]: (events) => rankWith(20, events) };
/** Shares no factor with the number of days, so no day is replaced twice. */
const DAY_STRIDE = 37;
/** A ratio of two timings needs some room for noise to count as not growing. */
const GROWTH_MAX = 1.25;

function summarise(samples) {
  const timesMs = samples.map(({ ms }) => ms);
  return { events: median(samples.map(({ events }) => events)), ms: median(timesMs), slowestMs: Math.max(...timesMs) };
}

export function measure(run) {
  return inScratchFolder(async (root) => {
    const sizes = {};
    const sides = {};
    for (const size of comparedSizes(run)) {
      const { folder, loadMs } = await run.stores.loaded('tallyql', size);
      cpSync(folder, join(root, size), { recursive: true });
      sizes[size] = { loadMs, changes: {} };
      sides[size] = await startSide('tallyql', usageOf(size), join(root, size));
    }
    note('usage log: replacing');
    let turn = 0;
    for (const [change, rankIn] of Object.entries(RANK_IN)) {
      const samples = Object.fromEntries(Object.keys(sides).map((size) => [size, []]));
      for (let round = 0; round < (run.quick ? 3 : 21); round++) {
        const day = (++turn * DAY_STRIDE) % DAYS;
        for (const [size, side] of Object.entries(sides))
          samples[size].push(await side.call('replaceDay', { rank: rankIn(eventsIn(size)), day }));
      }
      for (const size of Object.keys(sides)) sizes[size].changes[change] = summarise(samples[size]);
    }
    for (const [size, side] of Object.entries(sides)) {
      assert.equal(await side.call('total'), eventsIn(size));
      await side.close();
    }
    return { sizes };
  });
}

export function targets({ sizes }) {
  const shares = Object.entries(sizes).map(([size, { loadMs, changes }]) => {
    const share = greatest(Object.values(changes), ({ ms }) => (100 * ms) / loadMs);
    return atMost('usage-replace', `Replacing a customer's day at ${size}, % of the load's time`, share, 2);
  });
  const [small, large] = Object.keys(sizes);
  if (!large) return shares;
  const growth = sizes[large].changes[FIXED].ms / sizes[small].changes[FIXED].ms;
  return [
    ...shares,
    atMost('usage-replace-growth', `Replacing as many events at ${large} over ${small}`, growth, GROWTH_MAX),
  ];
}

export function report({ sizes }) {
  const rows = Object.entries(sizes).flatMap(([size, { loadMs, changes }]) =>
    Object.entries(changes).map(([change, { events, ms, slowestMs }]) => [
      `${change}, at ${size}`,
      ...[events, ms, slowestMs, (100 * ms) / loadMs].map(figure),
    ]),
  );
  return `### Replacing one customer's day

Each \`replace\` mutation swaps a day's events for as many new ones. Compaction that follows it is not timed.

${table(['', 'Events', 'Median, ms', 'Slowest, ms', "Median, % of the load's time"], rows)}`;
}
