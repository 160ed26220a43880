import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { expect } from 'vitest';
import { KEYS } from '../../src/catalog/keys.js';
import { holdingsOf } from '../../src/catalog/manifest.js';
import { decodeKey, prefixRange } from '../../src/model/key-codec.js';
import { HEADER, rows, scratchIn } from '../support/cli.js';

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
  expect(stored).toEqual(new Set(holdingsOf(engine.catalog.current, 'Event').runs.all.map(({ id }) => id)));
  expect(scratchIn(join(folder, 'data'))).toEqual([]);
}
