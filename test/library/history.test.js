import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/store.js';
import { failureOf, open } from './support.js';

const schema = `type Ping @dataset { at: Timestamp! }
  type Call @dataset { at: Timestamp! id: ID! @eventId first: String cost: Decimal @measure(scale: 2) }`;
const calls = { dataset: 'Call' };
const call = (id, cost) => ({ at: new Date('2024-05-01T12:00Z'), id, first: 'a', cost });

test('events are listed, corrected and read from a snapshot', async () => {
  const store = await open({ schema });
  expect(await store.ingest([call('1', 1), call('2', 2), call('3', {})], { ...calls, onError: 'SKIP' })).toMatchObject({
    accepted: 2,
    rejected: [{ index: 2 }],
  });
  expect(await store.ingest([call('1', 5)], calls)).toMatchObject({ duplicates: 1, conflicts: ['1'], rejected: [] });
  expect(await store.createSnapshot('May')).toMatchObject({ name: 'May', erased: 0 });
  expect(await store.amend([call('1', 5)], { ...calls, reason: 'repriced' })).toMatchObject({ removed: 1, added: 1 });
  expect(await store.void({ where: { id: { eq: '2' } } }, { ...calls, expectRemoved: 1 })).toMatchObject({
    removed: 1,
  });
  expect((await store.events({ first: 'a' }, calls)).nodes).toEqual([
    { at: '2024-05-01T12:00:00.000Z', id: '1', first: 'a', cost: '5.00' },
  ]);

  const page = (after) => store.events({ asOf: 'May' }, { ...calls, first: 1, newestFirst: true, after });
  expect((await page((await page()).pageInfo.endCursor)).nodes).toMatchObject([{ id: '1', cost: '1.00' }]);
  expect(await store.closePeriod(new Date('2024-06-01'), calls)).toEqual({ closedBefore: '2024-06-01T00:00:00.000Z' });
  expect((await store.changes()).map(({ kind }) => kind)).toEqual(['CLOSE', 'VOID', 'AMEND']);
  await store.dropSnapshot((await store.snapshots())[0].name);
  expect(await store.snapshots()).toEqual([]);
});

test('a refusal by a quota has its figures', async () => {
  const store = await open({ schema });
  const quotas = [{ timestampFrom: new Date('2024-05-01'), sum: { cost: '1.50' } }];
  await store.ingest([call('1', 1)], { ...calls, quotas });
  const error = await store.ingest([call('2', 1)], { ...calls, quotas }).catch((refusal) => refusal);
  expect([error.code, error.extensions]).toEqual([
    'QUOTA_EXCEEDED',
    { quota: 0, figure: 'sum.cost', used: '1.00', limit: '1.50' },
  ]);
});

test('a load is undone', async () => {
  const importDir = scratchFolder();
  writeFileSync(join(importDir, 'a.csv'), 'at,id\n1,a\n');
  const store = await open({ schema, importDir });
  const { loadCall } = await store.query('mutation { loadCall(files: ["a.csv"]) { id } }');
  await expect
    .poll(async () => (await store.query('{ loads { state } }')).loads[0].state, { timeout: 30_000 })
    .toBe('SUCCEEDED');
  expect(await store.undoLoad(loadCall.id, { reason: 'a trial' })).toMatchObject({ removed: 1 });
});

test('what would widen a void, or has no meaning for the dataset, is refused', async () => {
  const store = await open({ schema });
  const where = { cost: { gt: 0 } };
  expect(await failureOf(store.void({ where: { ...where, first: undefined } }, calls))).toMatch(
    /^BAD_USER_INPUT: where.first is undefined/,
  );
  expect(await failureOf(store.void({ where, timestampTo: undefined }, calls))).toMatch(
    /^BAD_USER_INPUT: timestampTo is undefined/,
  );
  expect(await failureOf(store.void({ where }, { ...calls, dryrun: true }))).toMatch(/^BAD_USER_INPUT.*dryRun/);
  expect(await failureOf(store.void({ where }))).toMatch(/^BAD_USER_INPUT.*nothing to filter by/);
  expect(await failureOf(store.events())).toMatch(/^BAD_USER_INPUT: Ping has no @eventId/);
});
