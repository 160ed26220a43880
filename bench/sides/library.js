// tallyql as an application sees it: a store from the public library, driven by GraphQL.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { DATA_DIR } from '../generator.js';

const LOAD = 'mutation($file: String!, $options: LoadOptions) { load(files: [$file], options: $options) { id } }';
const POLL_MS = 20;

export const storeIn = (folder) => join(folder, 'tallyql');

async function load(store, file, options) {
  await store.query(LOAD, { file, options });
  for (; ; await sleep(POLL_MS)) {
    const [{ state, error }] = (await store.query('{ loads(first: 1) { state error } }')).loads;
    if (state === 'SUCCEEDED') return;
    if (state !== 'QUEUED' && state !== 'RUNNING') throw new Error(`The load of ${file} is ${state}: ${error}`);
  }
}

async function cacheMetrics(store) {
  const server = createServer(await store.createHandler({ allowUnauthenticated: true })).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const text = await (await fetch(`http://127.0.0.1:${server.address().port}/metrics`)).text();
  server.close();
  const metric = (name) => Number(new RegExp(`^tallyql_cache_${name} (\\S+)`, 'm').exec(text)[1]);
  return { bytes: metric('bytes'), hits: metric('hits_total'), misses: metric('misses_total') };
}

/** `checkout` is the folder of a built tallyql. Other settings are options of `openStore`. */
export async function openLibrary(dataset, folder, { checkout = join(import.meta.dirname, '../..'), ...options }) {
  const { openStore } = await import(pathToFileURL(join(checkout, 'dist/library/index.js')));
  const path = options.store ? undefined : storeIn(folder);
  const store = await openStore({ data: path, schema: dataset.sdl, importDir: DATA_DIR, ...options });
  return {
    store,
    path,
    load: ({ path: file = dataset.csv, ...loadOptions } = {}) => load(store, file, loadOptions),
    total: () => store.count(),
    cacheMetrics: () => cacheMetrics(store),
    close: () => store.close(),
  };
}
