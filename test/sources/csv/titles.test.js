import { expect, test } from 'vitest';
import { inspectInput } from '../../../src/sources/infer/inspect.js';
import { dataset, read, scratchDir, stream } from '../support.js';

const usage = dataset('user: String calls: Int');
const TIME_FIRST = 't,user,calls\n1700000003,carol,1\n1700000004,dave,2\n1700000005,erin,3\n';
const TIME_SECOND = 'user,t,calls\ncarol,2024-05-03,1\ndave,2024-05-04,2\nerin,2024-05-05,3\n';

test('rows above a second, wider header are refused with their line and the remedy', async () => {
  await expect(read(`Usage\r\n\r\nt,user\r\n1700000001,alice\r\n${TIME_FIRST}`, usage)).rejects.toThrow(
    'in, line 3: "t,user" begins a table of its own, but stands above the header. Everything above line 5 would be ' +
      'left out. Give each table a file and a header of its own, or remove the lines if they hold no events.',
  );
});

test.each([
  't\n1700000001',
  'user,t\nalice,2024-05-01',
  'user,t\ncreated,2024-05-01',
  'user,t\nalice,last Monday',
  'who,when\nalice,1 May 2024',
  'User;T\nalice;01.05.2024',
  'user\tcalls\nalice\t5',
  'plan,region,seats\npro,EU,5',
  'pro,5\nfree,7',
  'created,2024-05-01\ncreated,2024-05-02',
  '1700000001,alice',
  '"2024-05-01 10:00","a\nb"',
  '2024-05-01,"a"b',
  '2024-05-01;1,5',
  '2024-05-01,alice,1,extra',
  '1700000001\n1700000002',
  'alice,pro,1700000001\nbob,free,1700000002',
  '1,5',
])('refuses %j above a header', async (lines) => {
  for (const table of [TIME_FIRST, TIME_SECOND]) {
    await expect(read(`${lines}\n${table}`, usage)).rejects.toThrow(/^in, line 1: .* stands above the header/);
  }
});

test.each([
  ['alice,2024-05-01', TIME_SECOND],
  ['page view,2024-05-01', TIME_SECOND],
  ['export,2024-05-01,5', TIME_SECOND],
  ['1700000001', TIME_FIRST],
])('refuses the lone row %j, which fits the columns below it', async (line, table) => {
  await expect(read(`${line}\n${table}`, usage)).rejects.toThrow(`in, line 1: "${line}" looks like an event`);
});

test.each([
  'Usage export',
  '2024 usage report',
  '2024-06-01',
  'Usage, May 2024',
  'Acme, Inc.\nMay 1, 2024',
  '2024-05-01 to 2024-05-31,,',
  'Generated at 2024-06-01 10:00, by Bob',
  'Report,Usage\nAccount,12345\nFrom,2024-05-01\nTo,2024-05-31\nRows,3',
  'Period,2024-05-01,2024-05-31',
  'Customer,Acme\nSeats,5',
  'Seats:,5\nCredits:,100',
  '# ----\n# All data\n# 20240501-20240531\n# ----',
  '1,234 events',
])('passes over the title %j', async (title) => {
  for (const table of [TIME_FIRST, TIME_SECOND]) {
    const { events, problems, notices } = await read(`${title}\n${table}`, usage);
    expect([events.length, problems]).toEqual([3, []]);
    expect(notices).toEqual([expect.stringContaining('Skipping the text above the header')]);
  }
});

test('no definition is inferred from the second of two tables', async () => {
  const inspecting = inspectInput(stream(`t,user\n1700000001,alice\n${TIME_FIRST}`), { scratchDir });
  await expect(inspecting).rejects.toThrow('in, line 1: "t,user" begins a table of its own');
});

test('refuses a row above a header although one of its cells spells null', async () => {
  await expect(read(`alice,2024-05-01,NA\n${TIME_SECOND}`, usage)).rejects.toThrow(/looks like an event/);
});
