import { expect, test } from 'vitest';
import { dataset } from '../../support/server.js';
import { TestStore } from '../../support/store.js';

test('loaded and live events have null in fields that are added later', async () => {
  const store = await TestStore.open({ sdl: dataset('a: Int') });
  await store.load([{ timestamp: 1, a: 1 }]);
  await store.ingest([{ timestamp: 1, a: 1 }]);
  await store.reopen({ sdl: dataset('b: String a: Int m: Int @measure', '@dataset @index(on: ["b", "a"])') });
  await store.ingest([{ timestamp: 1, a: 1, b: 'x', m: 4 }]);
  const nodes = [
    { key: { b: null }, total: 2, min: { m: null } },
    { key: { b: 'x' }, total: 1, min: { m: 4 } },
  ];
  for (const settle of [() => undefined, () => store.reopen({}), () => store.engine.compact()]) {
    await settle();
    expect(
      await store.getCount(
        'a: 1',
        'avg { m } groups(by: [b], orderBy: KEY_ASC) { nodes { key { b } total min { m } } }',
      ),
    ).toEqual({ avg: { m: 4 }, groups: { nodes } });
    expect(await store.getCount('b: null')).toEqual({ total: 2 });
  }
});

test.each([
  [dataset('a: Long'), 'a was Int and is now Long'],
  [dataset(''), 'a was Int and is now missing'],
  [dataset('a: Int b: Int!'), 'the new dimension b is not nullable'],
  [dataset('a: Int', '@dataset(granularity: DAY)'), 'granularity was SECOND and is now DAY'],
])('%s is refused', async (sdl, difference) => {
  const store = await TestStore.open({ sdl: dataset('a: Int') });
  await store.ingest([{ timestamp: 1 }]);
  await expect(store.reopen({ sdl })).rejects.toThrow(
    `differs from the one in the store: ${difference}. A dataset that has events`,
  );
});
