import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { rows } from '../../support/cli.js';
import { TestStore } from '../../support/store.js';
import { csv, EARLY, expectNoLeftovers, loadStream, streamOf, submit, total } from '../support.js';

const ROUTES = {
  'a file': (store, text) => store.loadFiles([store.file(text)]),
  'a file, early': (store, text) => store.loadFiles([store.file(text)], EARLY),
  'a pipe': (store, text) => loadStream(store, text),
  'a pipe, early': (store, text) => loadStream(store, text, EARLY),
};

test.each(Object.keys(ROUTES))(
  'what came as %s adds nothing by any route, and is refused after a removal',
  async (first) => {
    const store = await TestStore.open({ splitBytes: 1000 });
    await ROUTES[first](store, csv(0, 250));
    await store.reopen();
    for (const [name, load] of Object.entries(ROUTES)) {
      const { events, skipped } = await load(store, csv(0, 250));
      expect([name, events, skipped.length]).toEqual([name, 0, 1]);
    }
    await store.query('mutation { replace(events: [], timestampFrom: 10, timestampTo: 20) { removed } }');
    for (const load of Object.values(ROUTES))
      await expect(load(store, csv(0, 250))).rejects.toThrow(/removed since.*--key/);
    expect(await total(store)).toBe(240);
    await expectNoLeftovers(store);
    await store.loadFiles([store.file(csv(0, 250))], { key: 'again' });
    expect(await total(store)).toBe(490);
  },
);

test.each([{}, EARLY, { key: 'k' }, { ...EARLY, key: 'k' }])(
  'copies within one load count once: %o',
  async (options) => {
    const store = await TestStore.open();
    await store.loadFiles([store.file(csv(0, 150)), store.file(csv(0, 150))], options);
    await submit(store, [streamOf(csv(200, 250)), streamOf(csv(200, 250))], { ...options, key: options.key && 'l' })
      .outcome;
    expect(await total(store)).toBe(200);
  },
);

test('an early pipe that only begins like a loaded file counts in full', async () => {
  const store = await TestStore.open({ splitBytes: 700 });
  await store.loadFiles([store.file(csv(0, 250))]);
  expect(await loadStream(store, csv(0, 1) + rows(1000, 1500), EARLY)).toMatchObject({ events: 501, skipped: [] });
  expect(await total(store)).toBe(751);
});

test('a removal elsewhere in time leaves a file recognised as loaded', async () => {
  const store = await TestStore.open();
  const files = [store.file(csv(0, 10)), store.file(csv(10, 20))];
  await store.loadFiles(files);
  await store.query('mutation { replace(events: [], timestampFrom: 10, timestampTo: 20) { removed } }');
  expect(await store.loadFiles([files[0]])).toMatchObject({ events: 0, skipped: [files[0]] });
});

test('a key loads a known file once more, and no other file', async () => {
  const store = await TestStore.open();
  const file = store.file(csv(0, 10));
  await store.loadFiles([file]);
  expect((await store.loadFiles([file], { key: 'k' })).events).toBe(10);
  expect((await loadStream(store, csv(0, 10), { key: 'k' })).events).toBe(0);
  await expect(store.loadFiles([store.file(csv(0, 11))], { key: 'k' })).rejects.toMatchObject({ code: 'CONFLICT' });
  expect(await total(store)).toBe(20);
});

test('a dry run counts, and is not remembered', async () => {
  const store = await TestStore.open();
  const file = store.file(csv(0, 250));
  for (const options of [{}, EARLY, { key: 'k' }])
    expect(await store.loadFiles([file], { ...options, dryRun: true })).toMatchObject({ events: 250, version: 0 });
  expect((await store.loadFiles([file], { key: 'k' })).events).toBe(250);
});

test('a file that grows while it is read is refused, since its digest would not stand for its events', async () => {
  const store = await TestStore.open();
  const file = store.file(csv(0, 10));
  let hasGrown = false;
  const onProgress = () => {
    if (!hasGrown) appendFileSync(file, rows(10, 12));
    hasGrown = true;
  };
  await expect(store.loadFiles([file], {}, { onProgress })).rejects.toThrow(/changed while it was being read/);
  await store.loadFiles([file]);
  expect(await total(store)).toBe(12);
});
