import { expect, test } from 'vitest';
import writeWorkbook from 'write-excel-file/node';
import { rawWorkbook } from '../../support/archives.js';
import { inferred } from '../support.js';

const date = (iso, format = 'dd/mm/yyyy hh:mm') => ({ value: new Date(iso), type: Date, format });
const workbookOf = (sheets) =>
  writeWorkbook(Object.entries(sheets).map(([sheet, data]) => ({ sheet, data }))).toBuffer();
const USAGE = [
  ['When', 'Zip', 'Cost'],
  [date('2024-03-04T00:00:01Z'), '01067', 0.1 + 0.2],
  [date('2024-03-05T23:00:00Z'), 'a,"b"\nc', 1.234],
];
const EVENTS = [
  { time: '2024-03-04T00:00:01.000Z', zip: '01067', cost: '0.300' },
  { time: '2024-03-05T23:00:00.000Z', zip: 'a,"b"\nc', cost: '1.234' },
];

test('reads dates, text and numbers as the sheet shows them, below a title and beside a cover', async () => {
  const { events, notices } = await inferred(
    await workbookOf({ Cover: [['Made for the board']], Usage: [['Usage, March'], [], ...USAGE, []] }),
  );
  expect(events).toEqual(EVENTS);
  expect(notices).toEqual([expect.stringContaining('hold no table: "Cover"')]);
});

test('asks which of several sheets to read', async () => {
  const bytes = await workbookOf({ March: USAGE, April: USAGE.slice(0, 2) });
  await expect(inferred(bytes)).rejects.toThrow('several sheets of data: "March", "April". Choose one with --sheet');
  expect((await inferred(bytes, { sheet: 'April' })).events).toHaveLength(1);
  await expect(inferred(bytes, { limits: { workbookBytes: 1000 } })).rejects.toThrow('--max-workbook-bytes');
});

test.each([
  ['a formula by its result', '45413.5', '<f>2*3</f><v>6</v>', '', '2024-05-01T12:00:00.000Z'],
  ['the calendar of 1904', '43951.5', '<v>6</v>', '<workbookPr date1904="1"/>', '2024-05-01T12:00:00.000Z'],
  ['a midnight that is stored a hair early', '45412.99999999999', '<v>6</v>', '', '2024-05-01T00:00:00.000Z'],
])('reads %s', async (_, day, amount, settings, time) => {
  const bytes = rawWorkbook(`<c r="A2" s="1"><v>${day}</v></c><c r="B2">${amount}</c>`, { settings });
  expect((await inferred(bytes)).events).toEqual([{ time, n: 6 }]);
});

test('says that cells are merged over rows, but not over the columns of a title', async () => {
  const noticesOf = async (...rows) => (await inferred(await workbookOf({ S: rows }))).notices;
  const [header, [when, zip, cost], [later]] = USAGE;
  expect(await noticesOf([{ value: 'March', columnSpan: 3 }, null, null], ...USAGE)).toEqual([]);
  expect(await noticesOf(header, [when, { value: zip, rowSpan: 2 }, cost], [later, null, cost])).toEqual([
    expect.stringContaining('merged'),
  ]);
});

test('refuses text with a thousands point beside decimal commas, and reads a true fraction', async () => {
  const withUnits = (units) =>
    workbookOf({
      S: [
        ['t', 'cost', 'units'],
        [date('2024-05-01'), '0,25', units],
      ],
    });
  await expect(inferred(await withUnits('1.200'))).rejects.toThrow('"1.200" is ambiguous');
  expect((await inferred(await withUnits(1.234))).events).toMatchObject([{ cost: '0.25', units: '1.234' }]);
});

test('says that a cell holds an error', async () => {
  const { notices } = await inferred(rawWorkbook('<c r="A2" s="1"><v>45413</v></c><c r="B2" t="e"><v>#N/A</v></c>'));
  expect(notices).toEqual([expect.stringContaining('read as empty')]);
});
