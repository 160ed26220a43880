// Runs one side in a process of its own, so that its memory is its own and a restart is a real one.
import { hash } from 'node:crypto';
import { datasetNamed } from './datasets.js';
import { bytesUnder, elapsedMs } from './measuring.js';
import { drawer } from './queries.js';

const [module, datasetName, folder, settings] = process.argv.slice(2);
const dataset = datasetNamed(datasetName);
const side = await (await import(`./sides/${module}.js`)).open(dataset, folder, JSON.parse(settings));
const prepared = new Map();

const COMMANDS = {
  load: async (options) => elapsedMs(() => side.load(options)),

  /** Asks `countMin` queries, and more up to `countMax` while the budget lasts. */
  async ask({ kind, seed, alignSeconds, budgetMs, countMin, countMax }) {
    if (!prepared.has(kind.name)) prepared.set(kind.name, await side.prepare(kind));
    const ask = prepared.get(kind.name);
    const draw = drawer(dataset, kind, seed, alignSeconds);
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
      digests.push(hash('sha1', JSON.stringify(answer)));
    }
    return { timesMs, digests };
  },

  total: () => side.total(),

  serve: async () => (await import('./peer-api.js')).servePeer(side),

  async close() {
    await side.close();
    return { peakBytes: 1024 * process.resourceUsage().maxRSS, diskBytes: side.path && bytesUnder(side.path) };
  },
};

process.on('message', async ({ command, argument }) => process.send({ result: await COMMANDS[command](argument) }));
process.on('disconnect', () => process.exit());
process.send({});
