// Guards the resolvers that give a dataset field's values, for `@internal` and for a definition narrower than the store.
import type { GraphQLFieldResolver } from 'graphql';
import type { Field } from '../../../model/schema/dataset.js';
import { badInput } from '../../../util/errors.js';
import { andThen } from '../../../util/promise-or-value.js';
import type { Context } from '../context.js';

type Resolver<Source> = GraphQLFieldResolver<Source, Context>;

export function unlessInternal<Source>(field: Field, resolve: Resolver<Source>): Resolver<Source> {
  if (!field.isInternal) return resolve;
  return (source, args, context, info) => {
    context.operation.access.checkOpen(field);
    return resolve(source, args, context, info);
  };
}

function narrowed<Source>(resolve: Resolver<Source>, narrow: (value: unknown) => unknown): Resolver<Source> {
  return (...args) => andThen(resolve(...args), (value) => (value === null ? null : narrow(value)));
}

/** For a figure in the measure's own unit, such as a sum. */
export function amountOf<Source>(field: Field, resolve: Resolver<Source>): Resolver<Source> {
  const { name, scale, declared } = field;
  if (declared?.type !== 'Decimal') return unlessInternal(field, resolve);
  const finerZeros = new RegExp(`${declared.scale === 0 ? '\\.' : ''}0{${scale - declared.scale}}$`);
  const narrow = (value: unknown): string => {
    if (finerZeros.test(value as string)) return (value as string).replace(finerZeros, '');
    throw badInput(`This ${name} has more than ${declared.scale} decimal places. Define it with scale ${scale}.`);
  };
  return unlessInternal(field, narrowed(resolve, narrow));
}

/** For the value of one event, or a group's key. */
export function singleValueOf<Source>(field: Field, resolve: Resolver<Source>): Resolver<Source> {
  if (field.type !== 'Int') return amountOf(field, resolve);
  const narrow = (value: unknown): unknown => {
    if (value === (Number(value) | 0)) return value;
    throw badInput(`This ${field.name} does not fit in an Int. Define it as a Long, as the store has it.`);
  };
  return unlessInternal(field, narrowed(resolve, narrow));
}
