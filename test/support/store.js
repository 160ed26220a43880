// Real stores in scratch folders, which are closed and removed when the test ends.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Engine } from '../../src/engine/engine.js';
import { parseDefinition } from '../../src/model/schema/definition.js';
import { createGraphql } from '../../src/server/graphql/yoga.js';
import { fileInput } from '../../src/sources/io/inputs.js';

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'tallyql-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const jsonLines = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join('');

/** An engine with its API, called in process. `sdl` defaults to the default dataset; the rest are engine settings. */
export class TestStore {
  folder = scratchFolder();
  /** Failures of background work, and errors that were masked. */
  failures = [];
  #files = 0;

  static async open(options = {}) {
    const store = new TestStore();
    onTestFinished(() => store.close());
    await store.reopen(options);
    return store;
  }

  async reopen(options = this.options) {
    await this.close();
    const { sdl, importDir, ...settings } = options;
    const onFailure = (error) => this.failures.push(error);
    this.options = options;
    this.engine = await Engine.open({
      dataDir: join(this.folder, 'data'),
      definitions: { given: sdl && parseDefinition(sdl, 'the test') },
      workers: 2,
      compactsInBackground: false,
      onFailure,
      ...settings,
    });
    this.graphql = createGraphql({ engine: this.engine, importDir, onFailure });
  }

  async close() {
    await this.engine?.close();
  }

  /** The whole response, errors included. */
  async request(query, variables) {
    const response = await this.graphql.fetch('http://localhost/graphql', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ query, variables }),
    });
    return response.json();
  }

  async query(query, variables) {
    const { data, errors } = await this.request(query, variables);
    if (errors) throw new Error(`${errors[0].extensions?.code}: ${errors[0].message}`, { cause: this.failures.at(-1) });
    return data;
  }

  async getCount(args, selection = 'total') {
    return (await this.query(`{ getCount${args && `(${args})`} { ${selection} } }`)).getCount;
  }

  ingest(events, key) {
    return this.engine.writer().ingest(events, key);
  }

  file(content, name = `${this.#files++}.jsonl`) {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /** Takes paths, and the options of `src/ingest/load/request.ts`. */
  async loadFiles(paths, options = {}, request = {}) {
    const inputs = await Promise.all(paths.map((path) => fileInput(path)));
    return this.engine.loads.submit(this.engine.writer(), { inputs, options, ...request }).outcome;
  }

  load(events, options) {
    return this.loadFiles([this.file(jsonLines(events))], options);
  }
}
