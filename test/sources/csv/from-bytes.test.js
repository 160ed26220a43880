// Checks that reading a cell from its bytes gives what reading it as a string does.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { idAt } from '../../../src/columnar/id-column.js';
import { timeFromIso } from '../../../src/model/time/time.js';
import { Zone } from '../../../src/model/time/zone.js';
import { compareValues } from '../../../src/model/values/values.js';
import { NumberParser } from '../../../src/sources/cells/byte-parsers.js';
import { valueReader } from '../../../src/sources/cells/cell-readers.js';
import { timeFromCommonIso } from '../../../src/sources/cells/iso-time.js';
import { hashCell, hashUtf8Cell } from '../../../src/sources/columns/record-hash.js';
import { tryParse } from '../../../src/sources/errors.js';
import { dataset, read } from '../support.js';

const RUNS = { seed: 1, numRuns: 3000 };
const textOf = (parts, maxLength) =>
  fc.array(fc.constantFrom(...parts), { maxLength }).map((chosen) => chosen.join(''));

test('a number is parsed as its cell reader would, or left to it', () => {
  const { measures } = dataset(`a: Int @measure b: Long @measure c: Float @measure d: Decimal @measure(scale: 3)
    e: Int @measure @source(nullIf: ["-1"])`);
  const texts = textOf(['0', '1', '234', '2147483647', '9999999', '-', '.', ','], 5);
  const styles = fc.record({ mark: fc.constantFrom(undefined, '.', ','), isPointAmbiguous: fc.boolean() });
  const property = fc.property(texts, styles, (text, style) => {
    for (const field of measures) {
      const parsed = NumberParser.for(field, style)?.parse(Buffer.from(`-${text}1`), 1, text.length + 1) ?? NaN;
      if (!Number.isNaN(parsed)) expect(parsed).toBe(valueReader(field, style)(text));
    }
  });
  fc.assert(property, RUNS);
});

test('a time is parsed as the general parser would, or left to it', () => {
  const texts = fc.tuple(
    fc.constantFrom('2024-03-31', '2023-02-29', '1000-01-01', '2024-1x-01', '2024/03/31', '202\u0134-01-01'),
    fc.constantFrom('T02:30:00', ' 23:59:59', 'T24:00:00', 'T00:60:00', '_00:00:00'),
    fc.constantFrom('', '.5', '.123', '.123999', '.12x'),
    fc.constantFrom('', 'Z', '+02:00', '-19:59', '+0200', '+02:60', 'Zx'),
  );
  const property = fc.property(texts, fc.constantFrom(undefined, 'Europe/Berlin'), (parts, zoneName) => {
    const zone = zoneName && Zone.named(zoneName);
    const ms = tryParse(() => timeFromCommonIso(parts.join(''), zone));
    if (!Number.isNaN(ms)) expect(ms).toBe(tryParse(() => timeFromIso(parts.join(''), zone)));
  });
  fc.assert(property, RUNS);
});

test('a cell has one hash, as bytes or as a string', () => {
  const property = fc.property(textOf(['0', '7', '1234567', 'a', 'é', '😀'], 5), fc.maxSafeNat(), (text, seed) => {
    expect(hashUtf8Cell(Buffer.from(text), 0, Buffer.byteLength(text), seed)).toBe(hashCell(text, seed));
  });
  fc.assert(property, RUNS);
});

test('a dictionary is sorted, and holds each value once', async () => {
  const notes = textOf(['a', 'b', 'shared start ', '\0', '\x7f', 'é', '\uffff', '😀', '"'], 7).map(
    (text) => `k${text}.`,
  );
  const property = fc.asyncProperty(fc.array(notes, { minLength: 1, maxLength: 2000, size: 'max' }), async (texts) => {
    const cells = texts.map((text, row) => (row % 2 ? text : `"${text.replaceAll('"', '""')}"`));
    const { parts, events } = await read(`t,note\n1,${cells.join('\n1,')}\n`, dataset('note: String'));
    expect(events.map(([, note]) => note)).toEqual(texts);
    expect(parts[0].rows.dimensions.get('note').dictionary.toArray()).toEqual([...new Set(texts)].sort(compareValues));
  });
  await fc.assert(property, { ...RUNS, numRuns: 20 });
});

test('spellings of one number share an entry, and a bad record leaves none', async () => {
  const { parts } = await read('t,key,n\n1,7,1\n1,007,1\n1,8,x\n1,7.0,1\n', dataset('key: Long n: Int @measure'));
  const { dictionary, ordinals } = parts[0].rows.dimensions.get('key');
  expect([dictionary.toArray(), ordinals]).toEqual([[7], Float64Array.of(0, 0, 0)]);
});

test('an id that is blank, null, escaped or too long is read by the usual rules', async () => {
  const definition = dataset('id: ID @eventId @source(nullIf: ["NA"])');
  const text = 't,id\n1,abc\n1," "\n1,NA\n1,"a""b"\n1,éééé\n1,abcde\n';
  const { parts, rejected } = await read(text, definition, { limits: { textLength: 4 } });
  expect([0, 1, 2, 3, 4].map((row) => idAt(parts[0].rows.kept.ids, row))).toEqual(['abc', null, null, 'a"b', 'éééé']);
  expect(rejected).toEqual(['1,abcde']);
});
