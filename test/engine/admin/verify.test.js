import { expect, test } from 'vitest';
import { blockKey } from '../../../src/catalog/keys.js';
import { datasetVersionOf } from '../../../src/catalog/version/manifest.js';
import { verifyStore } from '../../../src/engine/admin/verify.js';
import { dataset } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';

const EVENTS = times(800, (number) => ({ timestamp: number, id: `id-${number}`, user: `u${number}`, plan: 'free' }));

/** It has one run with a tombstone, and one retired run. */
async function filledStore() {
  const store = await TestStore.open({ sdl: dataset('id: ID @eventId user: String plan: String'), blockRows: 300 });
  const remove = (from, to) =>
    store.query(`mutation { replace(events: [], timestampFrom: ${from}, timestampTo: ${to}) { removed } }`);
  await store.load(EVENTS);
  await remove(0, 10);
  await store.engine.compact();
  await remove(10, 20);
  const { all, retired } = datasetVersionOf(store.engine.catalog.current, 'Event').runs;
  return { catalog: store.engine.catalog, run: all[0], retired: retired[0] };
}

/** Each gives a run and one of its lists of blocks. */
const LISTS = {
  "a segment's dictionary": ({ run }) => [
    run,
    run.segments[0].dictionaries.find(({ dimension }) => dimension === 'user'),
  ],
  "a rollup's dictionary": ({ run }) => [run, run.indexes.find(({ on }) => on[0] === 'plan').tables[0].dictionaries[0]],
  'the event blocks': ({ run }) => [run, run.segments[0].eventBlocks],
  'the id index': ({ run }) => [run, run.idIndex],
  'the event blocks of a retired run': ({ retired }) => [retired, retired.segments[0].eventBlocks],
  'the id index of a retired run': ({ retired }) => [retired, retired.idIndex],
};

/** What `verify` reports while the block has other bytes, or none. */
async function problemsWith(catalog, key, bytes) {
  const [original] = await catalog.store.getMany([key]);
  await catalog.store.commit(bytes ? { put: [[key, bytes]] } : { remove: [key] });
  const { problems } = await verifyStore(catalog);
  await catalog.store.commit({ put: [[key, original]] });
  return problems;
}

test('verify finds each block of a dictionary, of kept events and of an id index that is changed, cut or lost', async () => {
  const filled = await filledStore();
  const { catalog } = filled;
  for (const [name, findList] of Object.entries(LISTS)) {
    const [run, list] = findList(filled);
    expect(list.length, name).toBeGreaterThan(0);
    for (const key of times(list.length, (number) => blockKey(run.id, list.id, number))) {
      const [bytes] = await catalog.store.getMany([key]);
      const middle = bytes.length >> 1;
      const flipped = Buffer.from(bytes).fill(bytes[middle] ^ 1, middle, middle + 1);
      for (const damaged of [flipped, bytes.subarray(0, middle), undefined])
        expect(await problemsWith(catalog, key, damaged), name).toContainEqual(
          expect.stringMatching(/checksum|missing/),
        );
    }
  }
  expect(await verifyStore(catalog)).toMatchObject({ events: 780, problems: [] });
});

test("verify finds a dictionary's page, or an event block, that is intact but misplaced", async () => {
  const filled = await filledStore();
  const { catalog } = filled;
  for (const name of ["a segment's dictionary", 'the event blocks']) {
    const [run, list] = LISTS[name](filled);
    // The last block is shorter, and the first two have the same length.
    for (const source of [0, 2]) {
      const [bytes] = await catalog.store.getMany([blockKey(run.id, list.id, source)]);
      expect(await problemsWith(catalog, blockKey(run.id, list.id, 1), bytes), name).not.toEqual([]);
    }
  }
});
