// Makes a request's variables safe for GraphQL to read.
import type { Plugin } from 'graphql-yoga';
import { type Dataset, fieldsOf } from '../model/dataset.js';
import { figure } from '../model/errors.js';
import { requestTooLarge } from './document-limits.js';

const VALUES_MAX = 3_000_000;
/** Leaves room for the deepest filter, in which each level is a list and an object. */
const DEPTH_MAX = 100;

function prepare(variables: object, dropsPrototypes: boolean): void {
  let values = 0;
  const walk = (holder: object, depth: number): void => {
    if (depth > DEPTH_MAX) throw requestTooLarge(`The variables are nested more than ${DEPTH_MAX} deep. Flatten them.`);
    const isList = Array.isArray(holder);
    if (dropsPrototypes && !isList) Object.setPrototypeOf(holder, null);
    const items: unknown[] = isList ? holder : Object.values(holder);
    values += items.length;
    if (values > VALUES_MAX) {
      throw requestTooLarge(`The variables hold more than ${figure(VALUES_MAX)} values. Send less at a time.`);
    }
    for (const item of items) if (typeof item === 'object' && item !== null) walk(item, depth + 1);
  };
  walk(variables, 0);
}

export function useCheckedVariables(datasets: readonly Dataset[]): Plugin {
  // For a field such as `constructor` that an input leaves out, GraphQL would read what every object inherits.
  const dropsPrototypes = datasets.flatMap(fieldsOf).some(({ name }) => name in Object.prototype);
  return {
    onParams({ params: { variables } }) {
      if (typeof variables === 'object' && variables !== null) prepare(variables, dropsPrototypes);
    },
  };
}
