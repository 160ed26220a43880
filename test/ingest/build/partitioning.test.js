import { expect, onTestFinished, test, vi } from 'vitest';
import { QueryExecution } from '../../../src/query/query-execution.js';
import { mix } from '../../../src/util/random.js';
import { TestStore, times } from '../../support/store.js';

const DAY = 86_400;
const csv = (count, make) => `timestamp,userId,serviceId\n${times(count, make).join('\n')}\n`;

async function loaded(text, options, settings) {
  const store = await TestStore.open(settings);
  const notices = [];
  await store.loadFiles([store.file(text, 'events.csv')], options, { onNotice: (notice) => notices.push(notice) });
  const { segments } = (await store.query('{ dataset { segments { rows events lower upper timestampFrom } } }'))
    .dataset;
  const plan = async (args) => (await store.getCount(args, 'plan { index segmentsMatched blocksRead }')).plan;
  return { store, notices, segments, plan, sizes: segments.map(({ rows }) => rows) };
}

const even = csv(40_000, (index) => [index, mix(index) % 2000, index % 5]);
const skewed = csv(20_000, (index) => (index % 10 > 0 ? [index, 500, 1] : [index, 1000 + (index % 1000), 2]));

test.each(['RANGE', 'HASH'])('%s partitions are even, and a value stays whole in one', async (by) => {
  const { sizes, plan } = await loaded(even, { by, targetRows: 4000 }, { splitBytes: 100_000 });
  expect(sizes).toHaveLength(10);
  for (const rows of sizes) expect(Math.abs(rows - 4000)).toBeLessThan(400);
  for (let userId = 0; userId < 2000; userId += 37) expect((await plan(`userId: ${userId}`)).segmentsMatched).toBe(1);
  expect((await plan('where: { userId: { in: [3, 4] } }')).segmentsMatched).toBeLessThanOrEqual(2);
});

test('partitions that are cut from a sample of the rows are even too', async () => {
  const { sizes } = await loaded(
    csv(200_000, (index) => [index, mix(index) % 50_000, 1]),
    { targetRows: 40_000, timeChunk: 'ALL' },
    { splitBytes: 500_000 },
  );
  expect(sizes).toHaveLength(5);
  for (const rows of sizes) expect(Math.abs(rows - 40_000)).toBeLessThan(2000);
});

test.each(['RANGE', 'HASH'])('under %s a hot value spreads, and cold ones do not', async (by) => {
  const { store, sizes, plan } = await loaded(skewed, { by, on: ['userId'], targetRows: 2000 });
  expect(Math.max(...sizes)).toBeLessThan(1.25 * 2000);
  expect((await plan('userId: 500')).segmentsMatched).toBeGreaterThanOrEqual(9);
  expect((await plan('userId: 500, timestampFrom: 9000, timestampTo: 9010')).segmentsMatched).toBeLessThanOrEqual(2);
  for (let userId = 1000; userId < 2000; userId += 50)
    expect((await plan(`userId: ${userId}`)).segmentsMatched).toBe(1);
  expect(await store.getCount('userId: 500')).toEqual({ total: 18_000 });
});

test('a key that is not above splitAbove stays whole', async () => {
  const { plan } = await loaded(skewed, {
    by: 'HASH',
    on: ['userId'],
    targetRows: 2000,
    splitAbove: 19_000,
    maxRows: 20_000,
  });
  expect((await plan('userId: 500')).segmentsMatched).toBe(1);
});

test.each(['RANGE', 'HASH', 'DYNAMIC'])(
  'under %s no segment passes maxRows, even with a sketch that is far too small',
  async (by) => {
    const { sizes } = await loaded(even, { by, targetRows: 1000, maxRows: 1000, sketchK: 8 }, { splitBytes: 100_000 });
    expect(Math.max(...sizes)).toBeLessThanOrEqual(1000);
    expect(sizes.reduce((sum, rows) => sum + rows)).toBe(40_000);
  },
);

test('many equal events take one row, and do not make partitions', async () => {
  const { segments } = await loaded(
    csv(150_000, (index) => [7, index % 3, 1]),
    { targetRows: 20_000 },
    { splitBytes: 200_000 },
  );
  expect(segments).toMatchObject([{ rows: 3, events: 150_000 }]);
});

test('declared bounds cut every chunk, with nulls in the first partition', async () => {
  const text = csv(8, (index) => [DAY * Math.floor(index / 4), ['', 1, 10, 25][index % 4], 1]);
  const { segments } = await loaded(text, { on: ['userId'], bounds: ['10', '20'], timeChunk: 'DAY' });
  const day = [
    [null, '10', 2],
    ['10', '20', 1],
    ['20', null, 1],
  ];
  expect(segments.map(({ lower, upper, rows }) => [lower, upper, rows])).toEqual([...day, ...day]);
});

test('an index that does not start with the partition dimension is read as if there were one partition', async () => {
  const series = 'timestampFrom: 0, timestampTo: 40000, step: 10000';
  const [few, many] = [await loaded(even, { targetRows: 40_000 }), await loaded(even, { targetRows: 1000 })];
  const blocks = async ({ store }, args) => (await store.getCount(args, 'count plan { blocksRead }')).plan.blocksRead;
  for (const args of [series, `serviceId: 2, ${series}`])
    expect(await blocks(many, args)).toBe(await blocks(few, args));
  expect(await many.plan('serviceId: 2')).toEqual({
    index: 'serviceId, timestamp',
    segmentsMatched: 40,
    blocksRead: 2,
  });
});

test('the time chunk and the dimension are chosen from the data, and the choice is explained', async () => {
  const year = await loaded(
    csv(130_000, (index) => [index * 240, 1, mix(index) % 1000]),
    { targetRows: 5000 },
  );
  expect(year.notices).toEqual([
    'Time chunks of a month, which hold about 10,833 rows each.',
    expect.stringMatching(
      /^Partitioning on serviceId: it leads 1 of the indexes, and one value selects about 0\.\d+% of the rows\.$/,
    ),
  ]);
  const sparse = await loaded(
    csv(100, (index) => [index * 10 * DAY, index, 1]),
    {},
  );
  expect(sparse.segments).toHaveLength(1);
});

test('a load that would make too many segments, or hold too many events to count exactly, is refused', async () => {
  const store = await TestStore.open();
  await expect(
    store.loadFiles(
      [
        store.file(
          csv(50_001, (index) => [index, 1, 1]),
          'a.csv',
        ),
      ],
      { targetRows: 1 },
    ),
  ).rejects.toThrow(/more than 50,000 segments/);
  const rolledUp = times(4097, (timestamp) => ({ timestamp, __count: 2 ** 36 }));
  await expect(store.load(rolledUp)).rejects.toThrow(/more than 281,474,976,710,656 events/);
  await store.load(rolledUp.slice(1));
  expect(await store.getCount('')).toEqual({ total: 2 ** 48 });
});

test.each(['KEY_ASC', 'KEY_DESC'])(
  'a page of groups by %s aggregates about its own size, even where many tables span the same keys',
  async (orderBy) => {
    const { store } = await loaded(
      csv(60_000, (index) => [(index % 40) * DAY, index, 1]),
      { timeChunk: 'DAY' },
    );
    const allGroups = vi.spyOn(QueryExecution.prototype, 'allGroups');
    onTestFinished(() => allGroups.mockRestore());
    const page = async (after) =>
      (
        await store.getCount(
          '',
          `groups(by: [userId], orderBy: ${orderBy}, first: 100, after: ${JSON.stringify(after)}) { nodes { key { userId } } pageInfo { endCursor } }`,
        )
      ).groups;
    const { nodes } = await page((await page(null)).pageInfo.endCursor);
    expect(nodes.map(({ key }) => key.userId)).toEqual(
      times(100, (index) => (orderBy === 'KEY_ASC' ? 100 + index : 59_899 - index)),
    );
    expect(allGroups.mock.settledResults.reduce((sum, { value }) => sum + value.groups.size, 0)).toBeLessThan(2000);
  },
);
