// A store that an earlier build wrote. Its answers come from the brute-force model, not from that build.
import { expect, test } from 'vitest';
import { verifyStore } from '../../src/engine/admin/verify.js';
import { answer, QUERY, variablesOf } from '../support/model.js';
import { FLUSHED, IDENTIFIED, KEYED, LOADED, loadEvents } from './baseline.js';
import { openFixture } from './support.js';

const EVENTS = [...LOADED, ...FLUSHED, ...KEYED, ...IDENTIFIED];
const QUESTIONS = [
  { bounds: [], by: ['user', 'paid'], orderBy: 'KEY_ASC' },
  { bounds: [-50_000, 60_000], by: ['account'], orderBy: 'SUM_price_ASC', where: { region: { startsWith: 'a' } } },
  { bounds: [0], by: ['region', 'device'], orderBy: 'TOTAL_DESC', where: { user: { gte: 1 } } },
].map((question) => ({ ...question, step: 12, first: 50 }));

async function expectAnswers(store) {
  for (const question of QUESTIONS)
    expect((await store.query(QUERY, variablesOf(question))).getCount).toEqual(answer(EVENTS, question));
}

test('a store of format 1 gives its answers, knows its keys, ids and files, and can be compacted', async () => {
  const store = await openFixture('store-1');
  expect(await verifyStore(store.engine.catalog)).toMatchObject({ events: EVENTS.length, problems: [] });
  await expectAnswers(store);

  for (const [events, key] of [[FLUSHED, 'sealed'], [KEYED, 'live'], [IDENTIFIED], [LOADED]])
    expect(await store.ingest(events, key)).toMatchObject({ accepted: 0, duplicates: events.length });
  expect((await loadEvents(store.engine)).skipped).toEqual(['events.jsonl']);

  await store.engine.compact();
  await expectAnswers(store);
  expect(store.failures).toEqual([]);
});
