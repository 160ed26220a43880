// Limits the size and depth of a request's variables, and guards against inherited properties.
import type { Plugin } from 'graphql-yoga';
import { type Limits, raiseLimitHint } from '../../model/limits.js';
import { type Dataset, fieldsOf } from '../../model/schema/dataset.js';
import { formatCount } from '../../util/errors.js';
import { requestTooLarge } from '../errors.js';

/** Leaves room for the deepest filter, in which each level is a list and an object. */
const DEPTH_MAX = 100;

function prepare(variables: object, dropsPrototypes: boolean, valuesMax: number): void {
  let values = 0;
  const checkValue = (container: object, depth: number): void => {
    if (depth > DEPTH_MAX) throw requestTooLarge(`The variables are nested more than ${DEPTH_MAX} deep. Flatten them.`);
    const isList = Array.isArray(container);
    if (dropsPrototypes && !isList) Object.setPrototypeOf(container, null);
    if (isList) for (const item of container) checkItem(item, depth);
    else for (const name in container) checkItem((container as Record<string, unknown>)[name], depth);
  };
  const checkItem = (item: unknown, depth: number): void => {
    if (++values > valuesMax) {
      throw requestTooLarge(
        `The variables hold more than ${formatCount(valuesMax)} values. Send less at a time, ${raiseLimitHint('variableValues')}`,
      );
    }
    if (typeof item === 'object' && item !== null) checkValue(item, depth + 1);
  };
  checkValue(variables, 0);
}

export function useCheckedVariables(datasets: readonly Dataset[], limits: Limits): Plugin {
  // If an input omits a field named like `constructor`, graphql-js would read the value from `Object.prototype`.
  const dropsPrototypes = datasets.flatMap(fieldsOf).some(({ name }) => name in Object.prototype);
  return {
    onParams({ params: { variables } }) {
      if (typeof variables === 'object' && variables !== null)
        prepare(variables, dropsPrototypes, limits.variableValues);
    },
  };
}
