import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toMeasureValue } from '../../../src/model/values/coerce.js';
import { valueReader } from '../../../src/sources/cells/cell-readers.js';
import { tryParse } from '../../../src/sources/errors.js';
import { dataset, values } from '../support.js';

const TYPES = { Decimal: 'Decimal @measure(scale: 3)', Float: 'Float @measure' };

async function numbers(type, delimiter, cells) {
  const text = [`t${delimiter}n`, ...cells.map((cell) => `1${delimiter}"${cell}"`)].join('\n');
  return (await values(text, dataset(`n: ${TYPES[type] ?? type}`))).flat();
}

test.each([
  ['Int', ',', ['007', '+5', '-0', ' 5 ', '5.0', '1e3', '１２'], [7, 5, 0, 5, 5, 1000, 12]],
  ['Int', ',', ['1,234', '1 234', "1'234"], [1234, 1234, 1234]],
  ['Int', ',', ['12,34,567', '1,234,567'], [1234567, 1234567]],
  ['Int', ';', ['1.234', '1.234.567'], [1234, 1234567]],
  ['Long', ',', ['9223372036854775807', '2147483648'], ['9223372036854775807', 2147483648]],
  ['Float', ',', ['1.234', '2e-3'], [1.234, 0.002]],
  ['Float', ',', ['1,234', '.5'], [1234, 0.5]],
  ['Float', ';', ['1,234', '0,5', '1.234', '1,5E+3'], [1.234, 0.5, 1234, 1500]],
  ['Decimal', ',', ['1.234,5', '1.234'], ['1234.500', '1234.000']],
  ['Decimal', ',', ['(3.25)', '3.25-', '−1'], ['-3.250', '-3.250', '-1.000']],
  ['Decimal', ',', ['$1,200.50', '-$2', '($3)'], ['1200.500', '-2.000', '-3.000']],
  ['Decimal', ';', ['12,50 €'], ['12.500']],
  ['Boolean', ',', ['TRUE', 'no', '1', ''], [true, false, true, null]],
])('%s with "%s" reads %j', async (type, delimiter, cells, expected) => {
  expect(await numbers(type, delimiter, cells)).toEqual(expected);
});

test.each([
  ['Float', ';', ['1.234'], '"1.234" is ambiguous: it may be 1.234 or 1234.'],
  ['Float', ',', ['1,234'], '"1,234" is ambiguous'],
  ['Int', ',', ['1.000'], '"1.000" is ambiguous'],
  ['Float', ',', ['1.234', '1,5'], '"1.234" is ambiguous'],
  ['Float', ';', ['1.5', '1,5', '1,234'], '"1,234" is ambiguous'],
  ['Int', ',', ['1,23,4'], 'is not a whole number'],
  ['Int', ',', ['0x10'], 'is not a whole number'],
  ['Int', ',', ['2147483648'], 'Declare the field as Long. The definition says `n: Int`.'],
  ['Int', ',', ['NA'], 'list it in @source(nullIf:)'],
  ['Long', ',', ['1.23457E+15'], 'looks rounded by a spreadsheet'],
  ['Decimal', ',', ['0.0001'], 'has more than 3 decimal places'],
  ['Decimal', ',', ['$1', '€1'], '"$1" is not a number'],
  ['Float', ',', ['Infinity'], 'is not a number'],
])('%s with "%s" refuses %j', (type, delimiter, cells, message) =>
  expect(numbers(type, delimiter, cells)).rejects.toThrow(message),
);

test('one numeric column decides the decimal mark for another', async () => {
  expect(await values('t;a;b\n1;1.200;2,5\n', dataset('a: Int b: Float @measure'))).toEqual([[1200, 2.5]]);
});

test('a late row that breaks the style of the first rows is refused', () => {
  const cells = [...Array(40_000).fill('1,25'), '1.25'];
  return expect(numbers('Float', ';', cells)).rejects.toThrow(/^line 40002: .*does not use "," as its decimal mark/);
});

test.each([0, 2, 6, 15])('a double becomes the Decimal of scale %i that its text spells', (scale) => {
  const [field] = dataset(`n: Decimal @measure(scale: ${scale})`).measures;
  const readCell = valueReader(field, {});
  const decimals = fc
    .tuple(fc.oneof(fc.integer(), fc.maxSafeInteger()), fc.nat(17))
    .map(([digits, places]) => Number(`${digits}e-${places}`));
  const property = fc.property(fc.oneof(decimals, fc.double()), (number) => {
    expect(tryParse(() => readCell(number))).toBe(tryParse(() => toMeasureValue(number, field)));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
