// Helpers that the write path's tests share: inputs, loads of streams, and checks of the results.
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { expect } from 'vitest';
import { KEYS } from '../../src/catalog/keys.js';
import { decodeKey, prefixRange } from '../../src/model/values/key-codec.js';
import { HEADER, rows, scratchIn } from '../support/cli.js';
import { listedRuns } from '../support/records.js';

export const EARLY = { publish: 'EARLY', publishEvery: 100 };
export const BAD_ROW = 'soon,1,1\n';

export const csv = (from, to) => HEADER + rows(from, to);

export const total = async (store, args = '') => (await store.getCount(args)).total;

export function submit(store, inputs, options = {}, request = {}) {
  return store.engine.loads.submit(store.engine.writer(), { inputs, options, ...request });
}

export const streamOf = (text) => ({ name: 'a pipe', open: () => Readable.from([Buffer.from(text)]) });

export const loadStream = (store, text, options) => submit(store, [streamOf(text)], options).outcome;

/** Starts a load of a pipe that stays open. Its `ending` is the result or the error. */
export function loadPipe(store, options) {
  const pipe = new PassThrough();
  const { record, outcome } = submit(store, [{ name: 'a pipe', open: () => pipe }], options);
  return { pipe, record, ending: outcome.catch((error) => error) };
}

export async function expectNoLeftovers({ engine, folder }) {
  await engine.writer().services.sweeper.idle();
  const stored = new Set();
  for await (const [key] of engine.catalog.store.scan(prefixRange(KEYS.blocks))) stored.add(decodeKey(key)[1]);
  expect(stored).toEqual(listedRuns(engine));
  expect(scratchIn(join(folder, 'data'))).toEqual([]);
}

/** Loads files, and adds what the load told the user to its result. */
export async function loadWithNotices(store, paths, options) {
  const notices = [];
  const result = await store.loadFiles(paths, options, { onNotice: (notice) => notices.push(notice) });
  return { ...result, notices: notices.join('\n') };
}

/** The totals by one dimension, as `[value, total]` in the order of the values. */
export async function totalsBy(store, dimension) {
  const selection = `groups(by: [${dimension}], orderBy: KEY_ASC) { nodes { key { ${dimension} } total } }`;
  return (await store.getCount('', selection)).groups.nodes.map(({ key, total }) => [key[dimension], total]);
}
