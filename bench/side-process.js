// Runs one side in a process of its own, so that its memory is its own and a restart is a real one.
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { datasetNamed, logOf } from './datasets.js';
import { bytesUnder, elapsedMs, peakBytesOf } from './measuring.js';
import { drawer } from './queries.js';
import { storageDrawer } from './storage/log.js';
import { usageDrawer } from './usage/queries.js';

const [module, datasetName, folder, settings] = process.argv.slice(2);
const dataset = datasetNamed(datasetName);
const side = await (await import(`./sides/${module}.js`)).open(dataset, folder, JSON.parse(settings));
const prepared = new Map();

const DRAWERS = { usage: (_dataset, kind, seed) => usageDrawer(kind, seed), storage: storageDrawer };

const COMMANDS = {
  async load(options) {
    const loadMs = await elapsedMs(() => side.load(options));
    if (logOf(datasetName)) assert.equal(await side.total(), dataset.events, 'Each id must count once.');
    return loadMs;
  },

  /** Asks `countMin` queries, and more up to `countMax` while the budget lasts. */
  async ask({ kind, seed, alignSeconds, budgetMs, countMin, countMax }) {
    if (!prepared.has(kind.name)) prepared.set(kind.name, await side.prepare(kind));
    const ask = prepared.get(kind.name);
    const draw = (DRAWERS[logOf(datasetName)] ?? drawer)(dataset, kind, seed, alignSeconds);
    const timesMs = [];
    const digests = [];
    for (
      const endMs = performance.now() + budgetMs;
      timesMs.length < countMin || (timesMs.length < countMax && performance.now() < endMs);
    ) {
      const drawn = draw();
      const startMs = performance.now();
      const answer = await ask(drawn);
      timesMs.push(performance.now() - startMs);
      digests.push(hash('sha1', JSON.stringify(side.comparable?.(answer, kind, drawn) ?? answer)));
    }
    return { timesMs, digests };
  },

  serve: async () => (await import('./peer-api.js')).servePeer(side),

  async close() {
    await side.close();
    return { peakBytes: peakBytesOf(process.pid), diskBytes: side.path && bytesUnder(side.path) };
  },
};

// Any other command is a method of the side.
process.on('message', async ({ command, argument }) =>
  process.send({ result: await (COMMANDS[command] ?? side[command])(argument) }),
);
process.on('disconnect', () => process.exit());
process.send({});
