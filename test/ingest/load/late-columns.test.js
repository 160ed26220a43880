// JSON records may bring a key long after the sample that a load looks at first.
import { expect, test } from 'vitest';
import { jsonLines, TestStore, times } from '../../support/store.js';
import { loadWithNotices, totalsBy } from '../support.js';

const sdl = 'type Event @dataset { at: Timestamp! region: String plan: String }';
const FIRST = jsonLines(times(40_000, (at) => ({ at, padding: 'x'.repeat(40) })));

test('a late key is read if a field wants it, and named if none does', async () => {
  const store = await TestStore.open({ sdl });
  const file = store.file(FIRST + jsonLines([{ At: 1, region: 'eu', cost: 5 }]));
  const { notices } = await loadWithNotices(store, [file]);
  expect(notices).toMatch(/Ignoring columns that match no field: "cost"\./);
  expect(notices).toMatch(/Reading as null, since no column was found: "plan"\./);
  expect(notices).not.toContain('"region"');
  expect(await totalsBy(store, 'region')).toEqual([
    [null, 40_000],
    ['eu', 1],
  ]);
});
