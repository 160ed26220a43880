// This checkout against another, on the narrow data: the load and the four shapes of `getCount`.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { timeKind, warm } from '../comparing.js';
import { datasetNamed } from '../datasets.js';
import { figure, inScratchFolder, median, note, table } from '../measuring.js';
import { SHAPES } from '../queries.js';
import { loadSide, startSide } from '../side.js';
import { atMost, greatest } from '../targets.js';

export function measure({ quick, baseline }) {
  if (!baseline) throw new Error('Name a built checkout to compare with: --baseline DIR.');
  const size = quick ? '0.3M' : '10M';
  const dataset = `${size}-plain`;
  const settings = { current: {}, baseline: { checkout: baseline } };
  const names = Object.keys(settings);
  datasetNamed(dataset);
  return inScratchFolder(async (root) => {
    const loadsMs = { current: [], baseline: [] };
    for (let round = 0; round < (quick ? 1 : 5); round++) {
      note(`${size}: loading beside the baseline, round ${round + 1}`);
      for (const name of names) {
        const folder = join(root, `${name}-${round}`);
        mkdirSync(folder);
        loadsMs[name].push((await loadSide('tallyql', dataset, folder, undefined, settings[name])).loadMs);
      }
    }
    const start = (name) => startSide('tallyql', dataset, join(root, `${name}-0`), settings[name]);
    const sides = await Promise.all(names.map(async (name) => ({ ...(await start(name)), name })));
    const times = {};
    for (const kind of SHAPES) {
      await timeKind(sides, kind, { budgetMs: quick ? 200 : 3000, countMin: 1, countMax: 20_000 });
      const taken = await timeKind(sides, kind, { ...warm(quick), countMax: 200, rounds: quick ? 3 : 15 });
      times[kind.name] = { current: taken.current.p50, baseline: taken.baseline.p50 };
    }
    for (const side of sides) await side.close();
    return { size, times, loadMs: { current: median(loadsMs.current), baseline: median(loadsMs.baseline) } };
  });
}

const ratioOf = ({ current, baseline }) => current / baseline;

export function targets({ times, loadMs }) {
  return [
    atMost('baseline-shapes', "p50 over the baseline's, worst shape", greatest(Object.values(times), ratioOf), 1.2),
    atMost('baseline-load', "Load time over the baseline's", ratioOf(loadMs), 1.2),
  ];
}

export function report({ size, times, loadMs }) {
  const row = (name, both) => [name, ...[both.current, both.baseline, ratioOf(both)].map(figure)];
  const rows = Object.entries(times).map(([name, both]) => row(`${name}: p50, ms`, both));
  return `### Against the last release

${size} events, with a checkout of the last release as the baseline.

${table(['', 'This version', 'Baseline', 'Ratio'], [...rows, row('Load, ms', loadMs)])}`;
}
