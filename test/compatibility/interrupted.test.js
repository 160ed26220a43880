// Loads that release 1 left half published.
import { expect, test } from 'vitest';
import { folderValuesOf } from '../../src/sources/folders.js';
import { totalsBy } from '../loading/support.js';
import { csvOf, definition, FILE, FILE_IN_FOLDER, FINISHED_PIPE, IN_PAIRS, inputOf, PIPE } from './interrupted.js';
import { openFixture } from './support.js';

function load(store, input, text, dataset = 'Event') {
  const inputs = [{ ...inputOf(input, text), folders: input.senderPath && folderValuesOf(input.senderPath) }];
  return store.engine.loads.submit(store.engine.writer(store.engine.dataset(dataset)), { inputs, options: IN_PAIRS })
    .outcome;
}

test.each(['', 'region: String', 'cost: Int @measure'])('each resumes, after gaining %j', async (gained) => {
  const store = await openFixture('store-1-interrupted', { sdl: definition(gained) });
  expect(await totalsBy(store, 'user')).toEqual([1, 2, 3].map((user) => [user, 4]));
  for (const input of [PIPE, FILE, FILE_IN_FOLDER]) {
    expect(await load(store, input, csvOf(input.user, 7))).toMatchObject({ events: 3, duplicates: 4 });
    expect((await load(store, input, csvOf(input.user, 7))).events).toBe(0);
  }
  expect(await totalsBy(store, 'user')).toEqual([1, 2, 3].map((user) => [user, 7]));
});

test('a change to the published part is refused', async () => {
  const store = await openFixture('store-1-interrupted');
  await expect(load(store, PIPE, csvOf(1, 7).replace('2,1,5', '2,1,6'))).rejects.toThrow(/have changed since/);
  await expect(load(store, FILE, csvOf(9, 7))).rejects.toThrow(/have changed since/);
});

test('a finished pipe is known by its bytes, and one that only agrees by the day is refused', async () => {
  const store = await openFixture('store-1-interrupted');
  const text = csvOf(FINISHED_PIPE.user, 4);
  expect((await load(store, FINISHED_PIPE, text, 'Visit')).events).toBe(0);
  const later = csvOf(FINISHED_PIPE.user, 7).replace(/^\d/gm, '1$&');
  await expect(load(store, FINISHED_PIPE, later, 'Visit')).rejects.toThrow(/agree, by the day/);
});
