import fc from 'fast-check';
import { expect, test } from 'vitest';
import { timeFromIso } from '../../../src/model/time/time.js';
import { Zone } from '../../../src/model/time/zone.js';
import { timeFromCommonIso } from '../../../src/sources/cells/iso-time.js';
import { dataset, events } from '../support.js';

async function times(cells, source = '', settings = '') {
  const definition = dataset(
    `t: Timestamp! ${source && `@source(${source})`}`,
    `(granularity: MILLISECOND ${settings})`,
  );
  return (await events(['t,x', ...cells.map((cell) => `"${cell}",`)].join('\n'), definition)).flat();
}

test.each([
  '2024-05-01T14:05:00Z',
  '2024-05-01 14:05',
  '2024-05-01T16:05:00.000000+02:00',
  '2024-05-01 09:05:00 -0500',
  '2024-05-01 14:05:00 UTC',
  '20240501T140500Z',
  '2024/05/01 14:05',
  '2024.5.1 2:05 PM',
  '1 May 2024 14:05',
  '01-MAY-2024 14:05:00',
  'May 1st, 2024 at 2:05 p.m.',
  'Wed, 01 May 2024 14:05:00 GMT',
  'Wed May  1 14:05:00 UTC 2024',
  '01/May/2024:16:05:00 +0200',
  '1714572300',
  '1.7145723e9',
  '1,714,572,300',
])('reads %s', async (text) => {
  expect(await times([text])).toEqual(['2024-05-01T14:05:00.000Z']);
});

test.each([
  [['2024-02-29', 'September 3, 2024'], '', ['2024-02-29T00:00:00.000Z', '2024-09-03T00:00:00.000Z']],
  [['1.005', '-1.5'], '', ['1970-01-01T00:00:01.005Z', '1969-12-31T23:59:58.500Z']],
  [['03/04/2024', '13/04/2024'], '', ['2024-04-03T00:00:00.000Z', '2024-04-13T00:00:00.000Z']],
  [['3/4/2024 12:30 AM', '3/14/2024 12:30 PM'], '', ['2024-03-04T00:30:00.000Z', '2024-03-14T12:30:00.000Z']],
  [['03/04/24 10h05'], `format: "dd/MM/yy HH'h'mm"`, ['2024-04-03T10:05:00.000Z']],
  [['20240501'], 'format: "yyyyMMdd" timeZone: "Asia/Tokyo"', ['2024-04-30T15:00:00.000Z']],
  [['20240501'], 'format: "t" timeZone: "Asia/Tokyo"', ['1970-08-23T06:21:41.000Z']],
  [['2024 05 01 +02:00'], 'format: "yyyy MM dd XXX" timeZone: "Asia/Tokyo"', ['2024-04-30T22:00:00.000Z']],
  // The first is skipped by the clocks of Berlin, and the second is repeated.
  [
    ['2024-03-31 02:30:00', '2024-10-27 02:30:00', '2024-10-27T02:30:00Z'],
    'timeZone: "Europe/Berlin"',
    ['2024-03-31T01:30:00.000Z', '2024-10-27T00:30:00.000Z', '2024-10-27T02:30:00.000Z'],
  ],
  // The clocks of the tests' own zone skip this time.
  [['29.09.2024 03:00'], 'format: "dd.MM.yyyy HH:mm"', ['2024-09-29T03:00:00.000Z']],
])('reads %j with @source(%s)', async (cells, source, expected) => {
  expect(await times(cells, source)).toEqual(expected);
});

test('numbers are in the unit of the dataset', async () => {
  expect(await times(['1714564800250'], '', 'timeUnit: MILLISECOND')).toEqual(['2024-05-01T12:00:00.250Z']);
});

test.each([
  [['03/04/2024'], '', 'day and month could be swapped. Decide with @source(format: "dd/MM/yyyy") or "MM/dd/yyyy".'],
  [['13/04/2024', '04/13/2024', '03/04/2024'], '', 'line 4: column "t": "03/04/2024" is ambiguous'],
  [['13/04/24'], '', 'the year has two digits'],
  [['1714564800250'], '', 'declare @dataset(timeUnit: MILLISECOND)'],
  [['20240501', '20240502'], '', 'Decide with @source(format: "yyyyMMdd") or "t"'],
  [['45413.5', '45414'], '', "look like a spreadsheet's count of days"],
  [['2023-02-29T00:00:00Z'], '', 'is not a real date'],
  [['2024/02/30'], '', 'is not a real date'],
  [['30 February 2024'], '', 'is not a time'],
  [['2024-05-01 12:00:00 EST'], '', 'is not a time'],
  [['May 2024'], '', 'is not a time'],
  [['31/04/2024'], 'format: "dd/MM/yyyy"', 'is not a real time in the format'],
  [['01/04/24'], 'format: "dd/MM/yyyy"', 'is not a real time in the format'],
  [['2024-05-01'], 'format: "yyyy-mm-dd"', 'has a day but no month'],
  [['2024-05-01'], 'format: "YYYY-MM-DD"', 'has the letter Y'],
  [['01/05'], 'format: "dd/MM"', 'has no year'],
  [['2024-05-01 12:00'], 'format: "yyyy-MM-dd hh:mm"', 'no AM or PM'],
])('refuses %j with @source(%s)', (cells, source, message) => expect(times(cells, source)).rejects.toThrow(message));

test('the fast ISO 8601 parser agrees with the general one', () => {
  const date = fc.date({ min: new Date('1900-01-01'), max: new Date('2100-01-01'), noInvalidDate: true });
  const ending = fc.constantFrom('', 'Z', '+05:30', '-11:00', '999Z');
  const zone = fc.constantFrom(undefined, Zone.named('America/New_York'));
  const agrees = fc.property(date, ending, zone, (date, ending, zone) => {
    const text = date.toISOString().slice(0, -1) + ending;
    expect(timeFromCommonIso(text, zone)).toBe(timeFromIso(text, zone));
  });
  fc.assert(agrees, { seed: 1, numRuns: 300 });
});
