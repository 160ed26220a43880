import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DictionaryBuilder } from '../../src/columnar/dictionary.js';
import { valueAt } from '../../src/columnar/rows.js';
import { compareValues } from '../../src/model/values/values.js';
import { check } from '../support/property.js';

/** Few letters and long shared beginnings, so that the sort meets ties at every depth. */
const letter = fc.constantFrom('\0', '\x01', 'a', 'b', 'é', '\uffff', '😀');
const text = fc
  .tuple(fc.nat(12), fc.array(letter, { maxLength: 6 }))
  .map(([shared, letters]) => 'stem-'.repeat(shared) + letters.join(''));
const long = fc.oneof(fc.integer({ min: -300, max: 300 }), fc.bigInt(2n ** 60n, 2n ** 63n - 1n));
const many = (value) => fc.array(fc.option(value, { freq: 20 }), { maxLength: 1500, size: 'max' });

test('a dictionary has each value once and in order, however the values were added', () => {
  const property = fc.property(fc.oneof(many(text), many(long)), (values) => {
    const builder = new DictionaryBuilder();
    const codes = Float64Array.from(values, (value, row) => {
      if (row % 3 === 0) return builder.codeOf(value);
      if (row % 3 === 1 || typeof value !== 'string') return builder.newCode(value);
      return builder.newCodeOfUtf8(Buffer.from(`,${value},`), 1, 1 + Buffer.byteLength(value));
    });
    const column = builder.finish(codes);
    const distinct = [...new Set(values)].filter((value) => value !== null);
    expect(column.dictionary.toArray()).toEqual(distinct.sort(compareValues));
    expect(values.map((_, row) => valueAt(column, row))).toEqual(values);
  });
  check(property, 40);
});
