// Loads that release 1 left half published.
import { expect, test } from 'vitest';
import { folderValuesOf } from '../../src/sources/io/folders.js';
import { totalsBy } from '../ingest/support.js';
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
import { openFixture } from './support.js';

function load(store, input, text, dataset = 'Event', onNotice) {
  const inputs = [{ ...inputOf(input, text), folders: input.senderPath && folderValuesOf(input.senderPath) }];
  return store.engine.loads.submit(store.engine.writer(store.engine.dataset(dataset)), {
    inputs,
    options: IN_PAIRS,
    onNotice,
  }).outcome;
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

test.each([0, 1])('a pipe resumes although row %i has an empty id', async (row) => {
  const store = await openFixture('store-1-interrupted');
  expect(await load(store, PIPE, withEmptyId(row, 7), 'Call')).toMatchObject({ events: 3, duplicates: 4 });
});

test('the user is told that the published rows lack the value of their folder', async () => {
  const store = await openFixture('store-1-interrupted');
  const notices = [];
  await load(store, FILE_IN_FOLDER, csvOf(FILE_IN_FOLDER.user, 7), 'Event', (notice) => notices.push(notice));
  expect(notices.join()).toMatch(/published those rows, .* with no customer\. .* --replace/);
});
