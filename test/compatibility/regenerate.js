// Makes test/fixtures again from the built code: `npm run build && node test/compatibility/regenerate.js`.
// Once a release is out, its store must stay as it is, and the baseline may be made again only while its test passes.
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse, print, printSchema, visit } from 'graphql';
import { Engine } from '../../dist/engine/engine.js';
import { parseDefinition } from '../../dist/model/definition.js';
import { buildApi } from '../../dist/server/schema/api.js';
import { API_FILE, IDENTIFIED, KEYED, loadEvents, SDL, SEALED, STORE_FOLDER, WRITTEN_MS } from './baseline.js';

const datasets = parseDefinition(SDL, 'the baseline');

function writeApi() {
  const withoutDescriptions = visit(parse(printSchema(buildApi(datasets))), {
    enter: (node) => (node.description ? { ...node, description: undefined } : undefined),
  });
  writeFileSync(API_FILE, `${print(withoutDescriptions)}\n`);
}

async function writeStore(dataDir) {
  Date.now = () => WRITTEN_MS;
  const open = () => Engine.open({ dataDir, definitions: { given: datasets }, compactsInBackground: false });
  const first = await open();
  await loadEvents(first);
  await first.writer().ingest(SEALED, 'sealed');
  await first.writer().sealer.sealThrough();
  await first.close();
  // Opening again turns RocksDB's log into a table, so that the fixture has one of each.
  const second = await open();
  await second.writer().ingest(KEYED, 'live');
  await second.writer().ingest(IDENTIFIED);
  await second.close();

  rmSync(STORE_FOLDER, { recursive: true, force: true });
  for (const name of readdirSync(join(dataDir, 'rocksdb')).filter((file) => !/^(LOCK|LOG|OPTIONS|IDENTITY)/.test(file)))
    cpSync(join(dataDir, 'rocksdb', name), join(STORE_FOLDER, 'rocksdb', name));
}

const dataDir = mkdtempSync(join(tmpdir(), 'tallyql-fixture-'));
writeApi();
await writeStore(dataDir).finally(() => rmSync(dataDir, { recursive: true, force: true }));
