// An amendment keeps the values that its sender cannot see, whatever else is stored or written meanwhile.
import { expect, onTestFinished, test, vi } from 'vitest';
import { ask, bearer, dataset, SECRET, startServer } from '../../support/server.js';

const sdl = dataset('id: ID @eventId(window: "PT1H") userId: Int vendor: String @internal');
const PINNED = { headers: bearer({ scope: 'admin', pin: { userId: 5 } }) };
const ADMIN = { headers: bearer({ scope: 'admin' }) };
const AMEND_BOTH = 'mutation { amend(events: [{ timestamp: 50, id: "a" }, { timestamp: 51, id: "b" }]) { added } }';

/** Stores one event with the id b, and after it `repeats` with the id a, each once the last one's window has passed. */
async function serve(repeats) {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const { store, url } = await startServer({ sdl, jwtSecret: SECRET });
  await store.ingest([{ timestamp: 1, id: 'b', userId: 5, vendor: 'old' }]);
  for (let repeat = 0; repeat < repeats; repeat++) {
    await store.ingest([{ timestamp: 10 + repeat, id: 'a', userId: 5, vendor: 'other' }]);
    vi.setSystemTime(Date.now() + 2 * 3_600_000);
  }
  const vendorsOfB = async () =>
    (await store.getCount('where: { id: { eq: "b" } }', 'events { nodes { vendor } }')).events.nodes;
  return { store, url, vendorsOfB };
}

test('an amendment of an id that many events have is refused whole', async () => {
  const { url, vendorsOfB } = await serve(5);
  expect(await ask(url, AMEND_BOTH, PINNED)).toMatch(/^CONFLICT: Several events have the id "a"/);
  expect(await vendorsOfB()).toEqual([{ vendor: 'old' }]);
});

test.each([
  ['the repeats of another id are voided', 5, 'void(where: { id: { eq: "a" } })', 'old'],
  ['the value is amended', 0, 'amend(events: [{ timestamp: 1, id: "b", userId: 5, vendor: "new" }])', 'new'],
])('the value stays if %s while the amendment waits', async (_name, repeats, other, vendor) => {
  const { store, url, vendorsOfB } = await serve(repeats);
  const { inCorrectionsTurn } = store.engine.writer();
  let release;
  void inCorrectionsTurn(() => new Promise((resolve) => (release = resolve)));
  const answers = [];
  for (const [mutation, sender] of [
    [`mutation { ${other} { removed } }`, ADMIN],
    [AMEND_BOTH, PINNED],
  ]) {
    answers.push(ask(url, mutation, sender));
    await vi.waitFor(() => expect(inCorrectionsTurn.pendingCount).toBe(answers.length), 30_000);
  }
  release();
  expect((await Promise.all(answers))[1]).toEqual({ amend: { added: 2 } });
  expect(await vendorsOfB()).toEqual([{ vendor }]);
});

test.each([
  ['amended', 'amend(events: [{ timestamp: 1, id: "b", userId: 5, vendor: "new" }])', [{ vendor: 'new' }]],
  ['voided', 'void(where: { id: { eq: "b" } })', []],
])('a retry changes nothing after the event is %s', async (_name, other, vendors) => {
  const { url, vendorsOfB } = await serve(0);
  const amend = (more = '') =>
    ask(url, `mutation { amend(events: [{ timestamp: 50, id: "b" ${more} }], key: "k") { added } }`, PINNED);
  expect(await amend()).toEqual({ amend: { added: 1 } });
  await ask(url, `mutation { ${other} { removed } }`, ADMIN);
  expect(await amend()).toEqual({ amend: { added: 0 } });
  expect(await amend('vendor: "old"')).toMatch(/^CONFLICT: .*key/);
  expect(await vendorsOfB()).toEqual(vendors);
});
