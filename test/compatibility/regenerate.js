// Makes test/fixtures with release 1: `node test/compatibility/regenerate.js FOLDER`, where FOLDER is a built checkout
// of commit 9930e2b. A fixture must never come from later code, since it stands for what users have stored.
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { API_FILE, FLUSHED, fixture, IDENTIFIED, KEYED, loadEvents, SDL, WRITTEN_MS } from './baseline.js';
import {
  csvOf,
  definition,
  FILE,
  FILE_IN_FOLDER,
  FINISHED_PIPE,
  IN_PAIRS,
  inputOf,
  PIPE,
  withEmptyId,
} from './interrupted.js';

const released = (path) => pathToFileURL(resolve(process.argv[2], 'dist', path));
const { Engine } = await import(released('engine/engine.js'));
const { parseDefinition } = await import(released('model/definition.js'));
const { buildApi } = await import(released('server/schema/api.js'));
const { parse, print, printSchema, visit } = createRequire(released('.'))('graphql');

function writeApi() {
  const withoutDescriptions = visit(parse(printSchema(buildApi(parseDefinition(SDL, 'the baseline')))), {
    enter: (node) => (node.description ? { ...node, description: undefined } : undefined),
  });
  writeFileSync(API_FILE, `${print(withoutDescriptions)}\n`);
}

async function writeStore(name, sdl, fill) {
  const dataDir = mkdtempSync(join(tmpdir(), 'tallyql-fixture-'));
  const definitions = { given: parseDefinition(sdl, name) };
  await fill(() => Engine.open({ dataDir, definitions, compactsInBackground: false }));
  rmSync(fixture(name), { recursive: true, force: true });
  for (const file of readdirSync(join(dataDir, 'rocksdb')).filter((file) => !/^(LOCK|LOG|OPTIONS|IDENTITY)/.test(file)))
    cpSync(join(dataDir, 'rocksdb', file), join(fixture(name), 'rocksdb', file));
  rmSync(dataDir, { recursive: true });
}

async function writeEvents(open) {
  const first = await open();
  await loadEvents(first);
  await first.writer().ingest(FLUSHED, 'sealed');
  await first.writer().sealer.sealThrough();
  await first.close();
  // Opening again turns RocksDB's log into a table, so that the fixture has one of each.
  const second = await open();
  await second.writer().ingest(KEYED, 'live');
  await second.writer().ingest(IDENTIFIED);
  await second.close();
}

async function interruptLoads(open) {
  const engine = await open();
  const load = (dataset, input, text) => {
    const inputs = [inputOf(input, text)];
    return engine.loads.submit(engine.writer(engine.dataset(dataset)), { inputs, options: IN_PAIRS }).outcome;
  };
  for (const input of [PIPE, FILE, FILE_IN_FOLDER])
    await load('Event', input, `${csvOf(input.user, 4)}soon,1,1,eu,1\n`).catch(() => undefined);
  await load('Visit', FINISHED_PIPE, csvOf(FINISHED_PIPE.user, 4));
  for (const row of [0, 1]) await load('Call', PIPE, `${withEmptyId(row, 4)}{}\n`).catch(() => undefined);
  await engine.close();
}

Date.now = () => WRITTEN_MS;
writeApi();
await writeStore('store-1', SDL, writeEvents);
await writeStore('store-1-interrupted', definition(), interruptLoads);
