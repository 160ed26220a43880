import { expect, test, vi } from 'vitest';
import { dataset, refusal } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';

const PAGE = `query ($order: EventOrder, $after: String) { getCount { groups(by: [a], orderBy: $order, first: 1, after: $after) {
  nodes { key { a } total } otherTotal pageInfo { hasNextPage endCursor } } } }`;
const event = (a, m) => ({ timestamp: 1, a, m });

async function filled() {
  const store = await TestStore.open({ sdl: dataset('a: Int m: Int @measure') });
  await store.load([event(1, 5), event(2, 1), event(null, 2)]);
  await store.ingest([event(2, 1), event(3, -1)]);
  return store;
}

test.each([
  ['TOTAL_DESC', [2, null, 1, 3]],
  ['TOTAL_ASC', [null, 1, 3, 2]],
  ['KEY_ASC', [null, 1, 2, 3]],
  ['KEY_DESC', [3, 2, 1, null]],
  ['SUM_m_DESC', [1, null, 2, 3]],
  ['SUM_m_ASC', [3, null, 2, 1]],
])('pages by %s keep their version through writes and compaction', async (order, keys) => {
  const store = await filled();
  let after;
  for (const [index, a] of keys.entries()) {
    const { pageInfo, ...page } = (await store.query(PAGE, { order, after })).getCount.groups;
    const total = a === 2 ? 2 : 1;
    expect([page, pageInfo.hasNextPage]).toEqual([
      { nodes: [{ key: { a }, total }], otherTotal: 5 - total },
      index < 3,
    ]);
    after = pageInfo.endCursor;
    await store.ingest([event(0, 9), event(3, 9)]);
    if (index === 0) await store.engine.compact();
  }
});

test.each(['restart', 'expiry'])('a cursor conflicts after %s', async (cause) => {
  const store = await filled();
  const after = (await store.query(PAGE)).getCount.groups.pageInfo.endCursor;
  expect(await refusal(store, PAGE, { after, order: 'KEY_ASC' })).toMatch(
    'BAD_USER_INPUT: after is a cursor of another query.',
  );
  await store.ingest([event(1, 1)]);
  if (cause === 'restart') await store.reopen();
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + (cause === 'expiry' ? 601_000 : 0));
  await new Promise((resolve) => setTimeout(resolve, 5));
  const message = await refusal(store, PAGE, { after });
  clock.mockRestore();
  expect(message).toMatch("CONFLICT: The data has changed, and the cursor's version is gone");
});

test('a large page by two dimensions counts only its own groups', async () => {
  const store = await TestStore.open();
  await store.ingest(times(600, (n) => ({ timestamp: 1, userId: n % 200, serviceId: n % 400 || null })));
  const { groups } = await store.getCount(
    '',
    'groups(by: [userId, serviceId], first: 200) { nodes { key { userId serviceId } total } otherTotal }',
  );
  expect(groups).toEqual({
    nodes: times(200, (n) => ({ key: { userId: n, serviceId: n || null }, total: 2 })),
    otherTotal: 200,
  });
});
