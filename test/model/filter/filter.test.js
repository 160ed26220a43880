import { expect, test } from 'vitest';
import { filterKey } from '../../../src/model/filter/filter.js';
import { readFilter } from '../../../src/model/filter/filter-input.js';
import { parseDefinition } from '../../../src/model/schema/definition.js';

const [dataset] = parseDefinition('type Event @dataset { at: Timestamp! n: Long s: String }', 'the test');

// Stores remember the retry key of a `replace` with this text, so a change would turn retries into conflicts.
test.each([
  [undefined, 'true'],
  [{ or: [] }, 'false'],
  [{ n: { eq: 1 } }, 'n(1,2,)'],
  [{ s: { eq: '1' } }, 's("1""1\\u0000")'],
  [{ s: { eq: null } }, 's(null,"")'],
  [{ s: { gte: 'null,' } }, 's("null,")'],
  [{ or: [{ n: { gte: '9007199254740993' } }, { s: { gte: '")' } }] }, 'or(n(9007199254740993,)s("\\")"))'],
])('the key of %j stays %s', (where, key) => {
  expect(filterKey(readFilter(dataset, { where }))).toBe(key);
});
