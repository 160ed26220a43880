// Conformance tests that every `Store` implementation must pass. `open` returns a new, empty store.
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { times } from '../support/store.js';

const bytes = (...numbers) => Buffer.from(numbers);
const ALL = { start: bytes(0), end: bytes(254) };

async function keysOf(store, range = ALL, options = undefined) {
  const keys = [];
  for await (const [key] of store.scan(range, options)) keys.push([...key]);
  return keys;
}

export function testConformance(open) {
  test('ranges are half-open, and in the order of bytes whatever their length', async () => {
    const store = await open();
    await store.putMany([bytes(200), bytes(2), bytes(1, 0, 0), bytes(1, 255), bytes(1)].map((key) => [key, bytes(9)]));
    expect(await keysOf(store, { start: bytes(1), end: bytes(200) })).toEqual([[1], [1, 0, 0], [1, 255], [2]]);
    await store.deleteRange({ start: bytes(1, 0), end: bytes(200) });
    expect(await keysOf(store)).toEqual([[1], [200]]);
    expect(await store.getMany([bytes(2), bytes(1), bytes(1)])).toEqual([undefined, bytes(9), bytes(9)]);
    expect(await store.getMany([])).toEqual([]);
  });

  test('a commit applies all of a change or, if an expectation fails, none', async () => {
    const store = await open();
    const [a, b, c] = [1, 2, 3].map((number) => bytes(number));
    await store.commit({ put: [[a, a]] });
    for (const unmet of [
      [a, b],
      [a, undefined],
      [b, b],
    ])
      expect(await store.commit({ expect: [unmet], put: [[c, c]], remove: [a] })).toBe(false);
    expect(await keysOf(store)).toEqual([[1]]);
    expect(
      await store.commit({
        expect: [
          [a, a],
          [b, undefined],
        ],
        put: [[c, c]],
      }),
    ).toBe(true);
    expect(await store.getMany([a, b, c])).toEqual([a, undefined, c]);
    expect(await store.commit({ expect: [[a, a]], remove: [a, b, c], put: [[c, b]] })).toBe(true);
    expect(await store.getMany([a, b, c])).toEqual([undefined, undefined, b]);
  });

  test('of concurrent commits with the same expectation, exactly one succeeds', async () => {
    const store = await open();
    const claim = (id) =>
      store.commit({
        expect: [[bytes(1), undefined]],
        put: [
          [bytes(1), bytes(id)],
          [bytes(id), bytes(id)],
        ],
      });
    const committed = await Promise.all(times(6, (index) => claim(10 + index)));
    expect(committed.filter(Boolean)).toHaveLength(1);
    expect(await keysOf(store)).toEqual([[1], [10 + committed.indexOf(true)]]);
  });

  test('two commits cannot each write what the other only expects', async () => {
    const store = await open();
    for (let round = 0; round < 10; round++) {
      const [a, b] = [bytes(1, round), bytes(2, round)];
      const before = round % 2 ? bytes(0) : undefined;
      if (before)
        await store.putMany([
          [a, before],
          [b, before],
        ]);
      const write = (mine, other) => store.commit({ expect: [[other, before]], put: [[mine, bytes(1)]] });
      expect((await Promise.all([write(a, b), write(b, a)])).toSorted()).toEqual([false, true]);
    }
  });

  test('values of any size are stored and deleted whole', async () => {
    const store = await open();
    const large = randomBytes(17 * 2 ** 20);
    await store.commit({
      put: [
        [bytes(1), large],
        [bytes(1, 0), bytes(5)],
      ],
    });
    await store.putMany([[bytes(2), large]]);
    expect((await store.getMany([bytes(1), bytes(2)])).map((value) => value.equals(large))).toEqual([true, true]);
    const sizes = [];
    for await (const [, value] of store.scan(ALL)) sizes.push(value.length);
    expect(sizes).toEqual([large.length, 1, large.length]);
    await store.commit({ remove: [bytes(1)] });
    await store.deleteRange({ start: bytes(2), end: bytes(2, 0) });
    expect(await keysOf(store)).toEqual([[1, 0]]);
  });

  test('a snapshot scan does not see commits that come while it runs', async () => {
    const store = await open();
    const keys = times(1200, (index) => bytes(1, index >> 8, index & 255));
    await store.commit({ put: keys.map((key) => [key, Buffer.alloc(2000, 1)]) });
    const seen = [];
    for await (const [, value] of store.scan(ALL, { isSnapshot: true })) {
      if (seen.length === 0) await store.commit({ put: [[keys.at(-1), bytes(2)]], remove: [keys.at(-2)] });
      seen.push(value[0]);
    }
    expect(seen).toEqual(keys.map(() => 1));
    expect((await store.getMany(keys)).slice(-2)).toEqual([undefined, bytes(2)]);
  });
}
