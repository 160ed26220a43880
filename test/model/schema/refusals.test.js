import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/model/schema/definition.js';
import { dataset } from '../../support/server.js';

test.each([
  [dataset('\nf: Float'), 'f is a Float, which cannot be a dimension. Mark it @measure, or declare it as String.'],
  [
    dataset('\nstep: Int'),
    '"step" has a meaning in queries. Rename the field, and keep its column with @source(column: "step").',
  ],
  [dataset('\nt: Timestamp'), 'Event already has its Timestamp, timestamp. Keep only one.'],
  [dataset('\np: Decimal @measure'), 'A Decimal needs its places, from 0 to 38. Write @measure(scale: 2), say.'],
  [dataset('a: Int', '@dataset\n@index(on: ["b"])'), '"b" is not a dimension of Event. Choose from: a.'],
  [dataset('', '\n@dataset(timeUnit: DAY)'), 'timeUnit cannot be DAY. Choose from: SECOND, MILLISECOND.'],
  ['\ntype A { t: Timestamp }', 'A is not marked as a dataset. Write "type A @dataset".'],
  ['\ntype A @dataset { a: Int }', 'A has no time. Add a field such as "timestamp: Timestamp!".'],
])('%j is refused with its line and the remedy', (sdl, message) => {
  expect(() => parseDefinition(sdl, 'a.graphql')).toThrow(
    expect.objectContaining({ code: 'BAD_USER_INPUT', message: `a.graphql, line 2: ${message}` }),
  );
});
