// What early publishing and small mutations cost.
import { createReadStream, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { timeKind, warm, warmUp } from '../comparing.js';
import { datasetNamed } from '../datasets.js';
import { runTallyql } from '../load-generator.js';
import { bytesUnder, figure, geometricMean, inScratchFolder, note } from '../measuring.js';
import { KINDS } from '../queries.js';
import { loadSide, startSide } from '../side.js';
import { openLibrary, storeIn } from '../sides/library.js';
import { atMost } from '../targets.js';

const SCRATCH_POLL_MS = 5;

function scratchPeak(size) {
  const { csv, sdl } = datasetNamed(`${size}-plain`);
  return inScratchFolder(async (folder) => {
    const schema = join(folder, 'schema.graphql');
    writeFileSync(schema, sdl);
    let peakBytes = 0;
    const poll = setInterval(() => {
      peakBytes = Math.max(peakBytes, bytesUnder(join(storeIn(folder), 'scratch')));
    }, SCRATCH_POLL_MS);
    await runTallyql('load', csv, '--schema', schema, '--data', storeIn(folder), '--publish', 'early').finally(() =>
      clearInterval(poll),
    );
    return peakBytes;
  });
}

async function ingestInBatches(dataset, folder, batchEvents) {
  const side = await openLibrary(dataset, folder, {});
  let events = [];
  for await (const line of createInterface(createReadStream(dataset.csv))) {
    const [timestamp, userId, serviceId, bytes] = line.split(',').map(Number);
    if (Number.isNaN(timestamp) || events.push({ timestamp, userId, serviceId, bytes }) < batchEvents) continue;
    await side.store.ingest(events);
    events = [];
  }
  await side.store.query('mutation { compact { total } }');
  await side.close();
}

/** For each kind of query, the time on a store filled by mutations over that on one filled by a load. */
function afterMutations(mutations, quick) {
  const name = `${mutations / 1e4}M`;
  return inScratchFolder(async (root) => {
    const folders = ['bulk', 'live'].map((folder) => join(root, folder));
    for (const folder of folders) mkdirSync(folder);
    await ingestInBatches(datasetNamed(name), folders[1], 100);
    await loadSide('tallyql', name, folders[0]);
    const sides = await Promise.all(
      folders.map(async (folder, index) => ({ ...(await startSide('tallyql', name, folder)), name: index })),
    );
    const slowdowns = [];
    for (const kind of KINDS) {
      await timeKind(sides, kind, warmUp(quick));
      const [bulk, live] = Object.values(
        await timeKind(sides, kind, { ...warm(quick), budgetMs: 30, countMax: 100, rounds: 15 }),
      );
      slowdowns.push(live.p50 / bulk.p50);
    }
    for (const side of sides) await side.close();
    return { mutations, mean: geometricMean(slowdowns), worst: Math.max(...slowdowns) };
  });
}

export async function measure({ quick }) {
  note('early publishing and small mutations');
  const scratch = {};
  for (const size of quick ? ['3M'] : ['5M', '50M']) scratch[size] = await scratchPeak(size);
  return { scratch, compacted: await afterMutations(quick ? 1000 : 10_000, quick) };
}

export function report({ scratch, compacted }) {
  const peaks = Object.entries(scratch).map(([size, bytes]) => `${figure(bytes / 2 ** 20)} MiB for ${size} events`);
  return `### Writing in pieces

With \`--publish early\`, scratch disk peaked at ${peaks.join(' and at ')}. That is
without background compaction, as under \`tallyql load\`. A server's merges take scratch of their own, for up to 16M rows.

After ${figure(compacted.mutations)} mutations of 100 events and \`compact\`, queries took ${figure(compacted.mean)} times as long as on the same events loaded at
once, as a geometric mean, and ${figure(compacted.worst)} times for the worst kind.`;
}

export function targets({ scratch, compacted }) {
  const peaks = Object.values(scratch);
  const growth = Math.max(...peaks) / Math.min(...peaks);
  return [
    atMost('writing-scratch', 'Scratch of a long early load over that of a short one', growth, 1.2),
    atMost('writing-mutations', 'Queries after small mutations over after a load, worst kind', compacted.worst, 1.5),
  ];
}
