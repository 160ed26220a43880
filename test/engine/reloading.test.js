// Loading a file again after both a change of definition and an erasure.
import { expect, test } from 'vitest';
import { TestStore } from '../support/store.js';

const definition = (fields) => ({ sdl: `type Event @dataset { at: Timestamp! user: String ${fields} }` });
const erase = (store, where) => store.query(`mutation { erase(where: ${where}) { removed } }`);
const REMOVED = /some of its events have been removed/;

test.each([
  ['a required measure that it lacks', 'fee: Int! @measure'],
  ['a dimension that cannot hold its column', 'note: Int'],
])('after the dataset gains %s, a loaded file is refused only if it lost events', async (_, gained) => {
  const store = await TestStore.open(definition(''));
  const [touched, untouched] = ['ann', 'bob'].map((user) => store.file(`at,user,note\n1,${user},hi\n`, `${user}.csv`));
  await store.loadFiles([touched, untouched]);
  await store.reopen(definition(gained));
  await erase(store, '{ user: { eq: "ann" } }');

  expect(await store.loadFiles([untouched])).toMatchObject({ events: 0, skipped: [untouched] });
  await expect(store.loadFiles([touched])).rejects.toThrow(REMOVED);
});
