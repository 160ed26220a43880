// The guards on an upload that brings an inferred definition.
import { expect, test } from 'vitest';
import { ask, bearer, dataset, SECRET, startServer } from '../../support/server.js';
import { times } from '../../support/store.js';
import { Upload, uploadFile } from '../../support/upload.js';

const definition = 'type Event @dataset { at: Timestamp! shop: String }';
const SALES = 'at,shop\n2024-05-01,north\n';
const BY_SHOP = '{ getCount(shop: "north") { total } }';
const BY_USER = '{ getCount(userId: 1) { total } }';
const INGEST = 'mutation { ingest(events: [{ timestamp: 1, userId: 1 }]) { accepted } }';
const totalOf = (total) => ({ getCount: { total } });
const start = (options) => startServer({ mayRestart: true, ...options });

test.each([
  ['an event', {}, INGEST],
  ['a snapshot', {}, 'mutation { createSnapshot(name: "a") { name } }'],
  ['a closed period', {}, 'mutation { close(before: 5) { name } }'],
  ['its own definition', { sdl: dataset('userId: Int') }, BY_USER],
])('a store with %s keeps its dataset', async (_name, options, operation) => {
  const { origin, url } = await start(options);
  expect(await ask(url, operation)).toBeTypeOf('object');
  const upload = uploadFile(origin, SALES, { definition });
  expect((await upload.outcome()).message).toContain('timestamp');
  expect(upload.reports[0].notice).toContain('did not take the inferred dataset');
  expect(await ask(url, BY_USER)).toHaveProperty('getCount');
});

test('a handler that may not restart its engine names the remedy', async () => {
  const upload = uploadFile((await startServer()).origin, SALES);
  expect((await upload.outcome()).message).toContain('timestamp');
  expect(upload.reports.at(-2).notice).toContain('start it with the definition that tallyql inspect prints');
});

test('only an unpinned admin may bring a definition, and only a sound one', async () => {
  const { origin, url } = await start({ jwtSecret: SECRET });
  const headers = bearer({ scope: 'admin' });
  const outcomeOf = (settings) => uploadFile(origin, SALES, { definition, headers, ...settings }).outcome();
  for (const claims of [{ scope: 'read write' }, { scope: 'admin', pin: { userId: 1 } }])
    expect(await outcomeOf({ headers: bearer(claims) })).toEqual({ status: 403 });
  for (const faulty of [5, 'type Event {', definition.replace('Event', 'Load')])
    expect(await outcomeOf({ definition: faulty })).toEqual({ status: 400 });
  expect(await outcomeOf({ definition: definition.padEnd(1_000_001) })).toEqual({ status: 413 });
  expect(await outcomeOf({ options: { dryRun: true } })).toMatchObject({ code: 'BAD_USER_INPUT' });
  expect(await ask(url, BY_USER, { headers })).toEqual(totalOf(0));
  expect(await outcomeOf({})).toMatchObject({ events: 1 });
  expect(await ask(url, BY_SHOP, { headers })).toEqual(totalOf(1));
});

test('a second upload joins the first, and keeps its dataset though the first then fails', async () => {
  const { origin, url } = await start();
  const first = new Upload(origin, { definition, options: { publish: 'EARLY' } });
  await first.response;
  const second = uploadFile(origin, SALES, { definition: definition.replace('String', 'ID') });
  expect(await second.outcome()).toMatchObject({ events: 1 });
  expect(await first.end('at,shop\nsoon,north\n').outcome()).toMatchObject({ code: 'BAD_USER_INPUT' });
  expect(await ask(url, BY_SHOP)).toEqual(totalOf(1));
});

test.each([0, 2, 5, 15])('mutations that race with it by %i ms are stored if they were accepted', async (delayMs) => {
  const { origin, url, store } = await start();
  const loading = uploadFile(origin, SALES, { definition }).outcome();
  const answers = await Promise.all(
    times(10, async (index) => {
      await new Promise((resolve) => setTimeout(resolve, delayMs * (1 + index / 4)));
      return ask(url, INGEST);
    }),
  );
  const accepted = answers.filter((answer) => answer.ingest).length;
  expect((await loading).events).toBe(accepted > 0 ? undefined : 1);
  await store.reopen();
  expect(await store.query(accepted > 0 ? BY_USER : BY_SHOP)).toEqual(totalOf(accepted || 1));
  expect(store.failures).toEqual([]);
});

test('a write to an engine that has been restarted is refused', async () => {
  const { store } = await start();
  const restarted = await store.engine.restartWith(store.engine.dataset());
  for (const mutation of [INGEST, 'mutation { createSnapshot(name: "a") { name } }'])
    expect((await store.request(mutation)).errors[0].extensions.code).toBe('UNAVAILABLE');
  expect(restarted.isNew).toBe(true);
});
