// tallyql alone, with ten times the events.

import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { timeKind, warm } from '../comparing.js';
import { datasetNamed } from '../datasets.js';
import { post, startTallyql, throughput } from '../load-generator.js';
import { elapsedMs, figure, inScratchFolder, MIB, median, note, table } from '../measuring.js';
import { drawer, KINDS, SHAPES } from '../queries.js';
import { loadSide, startSide } from '../side.js';
import { storeIn } from '../sides/library.js';
import { atMost, greatest } from '../targets.js';
import { shapeBody } from './http.js';

/** Enough for every block of the larger store. */
export const ROOMY_MIB = 3072;
const SHAPE_KINDS = KINDS.filter(({ isShape }) => isShape);

async function timeToFirstAnswer(dataDir, body) {
  let server;
  const startMs = await elapsedMs(async () => {
    server = await startTallyql(['--data', dataDir]);
    await post(server.url, body);
  });
  await server.close();
  return startMs;
}

/** Rare keys, so that the cache fills and turns over. */
async function servingPeak(dataset, dataDir, quick) {
  const server = await startTallyql(['--data', dataDir]);
  const kinds = SHAPE_KINDS.filter(({ heat }) => heat !== 'hot');
  const draws = kinds.map((kind, seed) => drawer(dataset, kind, seed));
  let drawn = 0;
  const drawBody = () => shapeBody(dataset, kinds[++drawn % kinds.length], draws[drawn % kinds.length]());
  await throughput(server.url, drawBody, { connections: 16, seconds: quick ? 2 : 25, bodiesEach: quick ? 500 : 5000 });
  const peakBytes = server.peakBytes();
  await server.close();
  return peakBytes;
}

export function measure({ quick }) {
  const sizes = quick ? ['0.3M', '3M'] : ['10M', '100M'];
  return inScratchFolder(async (root) => {
    const folderOf = (size) => join(root, size);
    const loads = {};
    for (const size of sizes) {
      note(`${size}: loading for growth`);
      datasetNamed(`${size}-plain`);
      mkdirSync(folderOf(size));
      loads[size] = await loadSide('tallyql', `${size}-plain`, folderOf(size));
    }
    // A short load is at the mercy of the moment, so it is timed on both sides of the long one.
    const again = () => inScratchFolder((folder) => loadSide('tallyql', `${sizes[0]}-plain`, folder));
    loads[sizes[0]].loadMs = median([loads[sizes[0]], await again(), await again()].map(({ loadMs }) => loadMs));

    const timesWith = async (settings) => {
      const start = async (size) => ({
        ...(await startSide('tallyql', `${size}-plain`, folderOf(size), settings)),
        name: size,
      });
      const sides = await Promise.all(sizes.map(start));
      const times = {};
      for (const kind of SHAPE_KINDS) {
        await timeKind(sides, kind, {
          budgetMs: quick ? 100 : 4000,
          countMin: 1,
          countMax: 40_000,
          answersDiffer: true,
        });
        times[kind.name] = await timeKind(sides, kind, {
          ...warm(quick),
          countMax: 100,
          rounds: 10,
          answersDiffer: true,
        });
      }
      for (const side of sides) await side.close();
      return times;
    };
    const times = await timesWith({});
    const roomyTimes = await timesWith({ memoryMb: ROOMY_MIB });

    const dataset = datasetNamed(`${sizes[1]}-plain`);
    const body = shapeBody(dataset, SHAPES[2], drawer(dataset, SHAPES[2], 1)());
    const starts = { empty: [], full: [] };
    for (let round = 0; round < (quick ? 1 : 5); round++) {
      starts.empty.push(await timeToFirstAnswer(join(root, 'empty'), body));
      starts.full.push(await timeToFirstAnswer(storeIn(folderOf(sizes[1])), body));
    }
    const servingBytes = await servingPeak(dataset, storeIn(folderOf(sizes[1])), quick);
    return {
      sizes,
      loads,
      times,
      roomyTimes,
      startMs: { empty: median(starts.empty), full: median(starts.full) },
      servingBytes,
    };
  });
}

export function report({ sizes, loads, times, roomyTimes, startMs, servingBytes }) {
  const [small, large] = sizes;
  const row = (name, amountAt, roomy = '') => [
    name,
    figure(amountAt(small)),
    figure(amountAt(large)),
    figure(amountAt(large) / amountAt(small)),
    roomy,
  ];
  const rows = [
    ...Object.keys(times).map((name) =>
      row(
        `${name}: p50, ms`,
        (size) => times[name][size].p50,
        figure(roomyTimes[name][large].p50 / roomyTimes[name][small].p50),
      ),
    ),
    row('Load, s', (size) => loads[size].loadMs / 1000),
    row('Peak memory of the load, MiB', (size) => loads[size].peakBytes / MIB),
  ];
  return `### Growth

${table(['', ...sizes.map((size) => `${size} events`), 'Ratio', `Ratio with \`--memory-mb ${ROOMY_MIB}\``], rows)}

At ${sizes[1]} events, a server under queries for rare keys peaked at ${figure(servingBytes / MIB)} MiB. From starting the process to the first
answer took ${figure(startMs.full)} ms, against ${figure(startMs.empty)} ms for an empty store.`;
}

export function targets({ sizes: [small, large], times, loads, startMs, servingBytes }) {
  const slowdown = greatest(Object.values(times), (each) => each[large].p50 / each[small].p50);
  const peakBytes = Math.max(loads[large].peakBytes, servingBytes);
  return [
    atMost('growth-queries', `p50 at ${large} over ${small}, worst shape`, slowdown, 2),
    atMost('growth-load', `Load time at ${large} over ${small}`, loads[large].loadMs / loads[small].loadMs, 12),
    atMost('growth-start', `Start to first answer at ${large}, over an empty store`, startMs.full / startMs.empty, 2),
    atMost('growth-memory', `MiB to load or serve ${large}`, peakBytes / MIB, 1024),
  ];
}
