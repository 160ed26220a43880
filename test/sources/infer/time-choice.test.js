// Which columns an inferred definition takes the time from.
import { expect, test } from 'vitest';
import { inferred, stream } from '../support.js';

const [FIRST, SECOND] = ['2024-09-03T10:00:00.000Z', '2024-09-04T11:00:00.000Z'];
const timesOf = async (input) => (await inferred(input)).events.map(({ time }) => time);

test.each([
  ['BillingPeriodEnd,BillingPeriodStart,ChargePeriodEnd,ChargePeriodStart', 'ChargePeriodStart'],
  [
    'bill/BillingPeriodEndDate,bill/BillingPeriodStartDate,lineItem/UsageEndDate,lineItem/UsageStartDate',
    'lineItem/UsageStartDate',
  ],
  ['a_date,b_date,c_end_date,d_date', 'd_date'],
])('a bill with %s is dated by its usage', async (header, chosen) => {
  const period = '2024-10-01T00:00:00Z,2024-09-01T00:00:00Z';
  const { events, sdl } = await inferred(
    `${header}\n${period},2024-09-03T11:00:00Z,${FIRST}\n${period},2024-09-04T12:00:00Z,${SECOND}\n`,
  );
  expect(events.map(({ time }) => time)).toEqual([FIRST, SECOND]);
  expect(sdl).toMatch(new RegExp(`# .*"${chosen}"`));
});

test.each([
  ['microseconds', 'ts,n\n1725357600000999,1\n1725447600000000,1'],
  ['nanoseconds', '{"ts":1725357600000999999}\n{"ts":1725447600000000000}'],
  ['a date and a time', 'Date,Time,n\n2024-09-03,10:00:00,1\n2024-09-04,11:00,1'],
  ['a date and an hour', 'date,hour,n\n2024-09-03,10,1\n2024-09-04,11,1'],
  [
    'a date whose order another column shows',
    'used,due,n\n03/09/2024 10:00,30/09/2024,1\n04/09/2024 11:00,30/09/2024,1',
  ],
])('reads %s', async (_, text) => expect(await timesOf(text)).toEqual([FIRST, SECOND]));

test('reads a date from a folder, with a time of day from the file', async () => {
  const inFolder = (text) => ({ ...stream(text), folders: [['date', '2024-09-03']] });
  expect(await timesOf(inFolder('time,n\n10:00:00,1'))).toEqual([FIRST]);
  expect(await timesOf(inFolder('user,n\nada,1'))).toEqual(['2024-09-03T00:00:00.000Z']);
});

test('when every record is bad, the first is named', async () => {
  await expect(inferred('{"t":1,}\n{"t":2,}\n')).rejects.toThrow(/line 1: .*not valid JSON/);
});
