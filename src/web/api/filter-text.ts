// Prints filter conditions as GraphQL. Names come from the schema and values are escaped, which prevents injection.
import type { Condition } from '../view/view.js';
import { type Dataset, type Field, isText } from './datasets.js';

export function dimensionNamed(dataset: Dataset, name: string): Field {
  const dimension = dataset.dimensions.find((candidate) => candidate.name === name);
  if (!dimension) throw new Error(`${dataset.name} has no dimension "${name}". Choose another, or reset the view.`);
  return dimension;
}

/** Prints a value as a GraphQL literal, or throws if it does not fit the dimension. Integers are never rounded. */
export function literal(dimension: Field, text: string): string {
  // Every JSON string is a GraphQL string of the same meaning.
  if (isText(dimension)) return JSON.stringify(text);
  const value = text.trim();
  if (dimension.type === 'Boolean') {
    if (value === 'true' || value === 'false') return value;
    throw new Error(`"${text}" is no value of ${dimension.name}. Give true or false.`);
  }
  const bits = dimension.type === 'Int' ? 32 : 64;
  if (/^-?\d+$/.test(value) && BigInt.asIntN(bits, BigInt(value)) === BigInt(value)) return String(BigInt(value));
  throw new Error(`"${text}" is no value of ${dimension.name}. Give a whole number that fits ${bits} bits.`);
}

function conditionText(dimension: Field, { operator, value }: Condition): string {
  const { name } = dimension;
  if (operator === 'missing' || operator === 'present') return `{ ${name}: { isNull: ${operator === 'missing'} } }`;
  const operand = literal(dimension, value);
  return operator === 'not' ? `{ not: { ${name}: { eq: ${operand} } } }` : `{ ${name}: { ${operator}: ${operand} } }`;
}

/** The `where` argument, if there are conditions. Several `eq` conditions on one dimension merge into an `in`. */
export function whereArgument(dataset: Dataset, conditions: readonly Condition[]): string[] {
  const terms = conditions.flatMap((condition) => {
    const dimension = dimensionNamed(dataset, condition.dimension);
    const choices = conditions.filter((other) => other.dimension === dimension.name && other.operator === 'eq');
    if (condition.operator !== 'eq' || choices.length === 1) return conditionText(dimension, condition);
    if (condition !== choices[0]) return [];
    return `{ ${dimension.name}: { in: [${choices.map(({ value }) => literal(dimension, value)).join(', ')}] } }`;
  });
  if (terms.length <= 1) return terms.map((term) => `where: ${term}`);
  return [`where: {\n  and: [\n${terms.map((term) => `    ${term}\n`).join('')}  ]\n}`];
}
