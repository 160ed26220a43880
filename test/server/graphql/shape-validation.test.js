import fc from 'fast-check';
import { parse, validate } from 'graphql';
import { expect, test } from 'vitest';
import { check } from '../../support/property.js';
import { dataset } from '../../support/server.js';
import { TestStore } from '../../support/store.js';

/** Each `%` stands for a literal. */
const SHAPES = [
  '{ getCount(user: %, step: %) { total } }',
  '{ getCount(timestampFrom: %, where: { big: { in: [%, %] } }) { total } }',
  '{ getCount(user: %) { total } getCount(user: %) { count } }',
  '{ ...A getCount(user: %) { total } } fragment A on Query { getCount(user: %) { count } }',
  'query ($name: String = %) { getCount(name: $name, big: %) { total } }',
  '{ getCount(user: %, granularity: %) { total @skip(if: %) } }',
];
const LITERALS = ['1', '2', '1.5', '3000000000', '"1"', '"a"', '"""a"""', '"?"', 'DAY', 'true', 'null'];

test('a query is refused exactly when a full validation refuses it, whatever came before', async () => {
  const store = await TestStore.open({ sdl: dataset('user: ID name: String big: Long') });
  const { schema } = store.graphql.getEnveloped();
  const literal = fc.oneof(fc.constantFrom('1', '2', '"1"'), fc.constantFrom(...LITERALS));
  await check(
    fc.asyncProperty(fc.constantFrom(...SHAPES), fc.tuple(literal, literal, literal), async (shape, literals) => {
      let next = 0;
      const query = shape.replaceAll('%', () => literals[next++]);
      const enveloped = store.graphql.getEnveloped({});
      const messages = (errors) => errors.map(({ message, locations }) => ({ message, locations }));
      expect(messages(enveloped.validate(schema, parse(query))), query).toEqual(
        messages(validate(schema, parse(query))),
      );
    }),
    1000,
  );
});
