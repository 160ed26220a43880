// Makes test/fixtures with release 1: `node test/compatibility/regenerate.js FOLDER`, where FOLDER is a built checkout
// of commit 9930e2b. A fixture must never come from later code, since it stands for what users have stored.
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { API_FILE, FLUSHED, fixture, IDENTIFIED, KEYED, loadEvents, SDL, WRITTEN_MS } from './baseline.js';
import { ERASED, loadCalls, REPLACEMENT, UNPUBLISHED, UUIDS } from './history.js';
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
const { backUp } = await import(released('engine/backup.js'));
const { eraseEvents } = await import(released('ingest/erase-events.js'));
const { replaceEvents } = await import(released('ingest/replace-events.js'));
const { TallyError } = await import(released('model/errors.js'));
const { parseDefinition } = await import(released('model/definition.js'));
const { buildApi } = await import(released('server/schema/api.js'));
const { parse, print, printSchema, visit } = createRequire(released('.'))('graphql');

function writeApi() {
  const withoutDescriptions = visit(parse(printSchema(buildApi(parseDefinition(SDL, 'the baseline')))), {
    enter: (node) => (node.description ? { ...node, description: undefined } : undefined),
  });
  writeFileSync(API_FILE, `${print(withoutDescriptions)}\n`);
}

function newStore(sdl) {
  const dataDir = mkdtempSync(join(tmpdir(), 'tallyql-fixture-'));
  const definitions = { given: parseDefinition(sdl, 'the fixture') };
  return { dataDir, open: () => Engine.open({ dataDir, definitions, compactsInBackground: false }) };
}

async function writeStore(name, sdl, fill) {
  const { dataDir, open } = newStore(sdl);
  await fill(open);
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

async function writeBackup() {
  const { dataDir, open } = newStore(SDL);
  const engine = await open();
  const writer = engine.writer();
  await loadEvents(engine);
  await loadCalls(engine);
  await writer.ingest(FLUSHED, 'sealed');
  await writer.ingest([...UUIDS, ...ERASED]);
  await eraseEvents(writer, { where: { user: { eq: ERASED[0].user } }, timestampFrom: ERASED[0].timestamp });
  // A reader keeps the sweeper from what the replacement rewrites, so the backup has a journal and removed runs.
  engine.catalog.pin();
  await writer.ingest([{ ...REPLACEMENT.events[0], id: null }]);
  await replaceEvents(writer, REPLACEMENT);
  await failAfterClaimingIds(engine);
  await writer.ingest(KEYED, 'live');
  await writer.ingest(IDENTIFIED);
  writeFileSync(fixture('backup-1'), await buffer(backUp(engine.catalog)));
  await engine.close();
  rmSync(dataDir, { recursive: true });
}

async function failAfterClaimingIds(engine) {
  const text = UNPUBLISHED.map((event) => `${JSON.stringify(event)}\n`).join('');
  const inputs = [{ name: 'a pipe', open: () => Readable.from([Buffer.from(text)]) }];
  engine.catalog.commit = () => Promise.reject(new TallyError('UNAVAILABLE', 'The load fails at its commit.'));
  await engine.loads.submit(engine.writer(), { inputs, options: {} }).outcome.catch(() => undefined);
  delete engine.catalog.commit;
}

Date.now = () => WRITTEN_MS;
writeApi();
await writeStore('store-1', SDL, writeEvents);
await writeStore('store-1-interrupted', definition(), interruptLoads);
await writeBackup();
