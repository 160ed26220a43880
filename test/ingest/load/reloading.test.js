// Loading a file again after both a change of definition and an erasure.
import { expect, test } from 'vitest';
import { TestStore } from '../../support/store.js';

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

test.each([
  ['"early"', 'skipped'],
  ['null', 'refused'],
  ['"late"', 'refused'],
])('a file that was resumed under a new dimension is, once plan %s is erased, %s', async (plan, outcome) => {
  const store = await TestStore.open({ ...definition(''), splitBytes: 20 });
  const write = (...rows) => store.file(`at,user,plan\n1,ann,early\n1,bob,early\n${rows.join('\n')}\n`, 'usage.csv');
  const early = { publish: 'EARLY', publishEvery: 1 };
  await expect(store.loadFiles([write('soon,cy,late')], early)).rejects.toThrow(/not a time/);
  await store.reopen({ ...definition('plan: String'), splitBytes: 20 });
  // The first two rows are stored without a plan, whatever the file says. The next checkpoint must record that too.
  await expect(store.loadFiles([write('1,cy,late', 'soon,di,late')], early)).rejects.toThrow(/not a time/);
  const path = write('1,cy,late', '1,di,late');
  await store.loadFiles([path]);
  await store.ingest([{ at: 1, user: 'eve', plan: 'early' }]);
  await erase(store, `{ plan: { eq: ${plan} } }`);

  if (outcome === 'refused') await expect(store.loadFiles([path])).rejects.toThrow(REMOVED);
  else expect(await store.loadFiles([path])).toMatchObject({ events: 0, skipped: [path] });
});
