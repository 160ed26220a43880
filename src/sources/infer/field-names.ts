// Gives each column a valid and distinct GraphQL name.
import { RESERVED_DIMENSION_NAMES } from '../../model/schema/api-names.js';
import { looseName } from '../columns/columns.js';

export interface NamedColumn {
  readonly name: string;
  /** What `@source(column:)` must say, if the name alone would not find the column. */
  readonly source?: string;
}

/** The words of a column's name, in lower case and without accents. */
export function wordsOf(column: string): string[] {
  const plain = column
    .normalize('NFKD')
    .replace(/\p{M}|['’]/gu, '')
    .replaceAll('ß', 'ss');
  return (plain.match(/[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+/g) ?? []).map((word) =>
    word.toLowerCase(),
  );
}

function camelCase(column: string, position: number): string {
  const words = wordsOf(column);
  if (words.length === 0) return `column${position}`;
  if (/^\d/.test(words[0])) words.unshift('column');
  const name = words.map((word, index) => (index === 0 ? word : word[0].toUpperCase() + word.slice(1))).join('');
  return RESERVED_DIMENSION_NAMES.has(name) ? `${name}Value` : name;
}

export function nameColumns(columns: readonly string[]): NamedColumn[] {
  const wishes = columns.map((column, index) => camelCase(column, index + 1));
  const looseNames = columns.map(looseName);
  const taken = new Set<string>();
  return columns.map((column, index) => {
    const wish = wishes[index];
    // A column that is spelt as the name has the first claim to it.
    const isFree = (name: string) =>
      !taken.has(name) && (name === wish ? name === column || !columns.includes(name) : !wishes.includes(name));
    let name = wish;
    for (let number = 2; !isFree(name); number++) name = `${wish}${number}`;
    taken.add(name);
    const twins = columns.flatMap((other, at) => (other === column ? at : []));
    if (twins.length > 1) return { name, source: `${column}#${twins.indexOf(index) + 1}` };
    const isFound =
      looseName(name) === looseNames[index] && looseNames.filter((loose) => loose === looseNames[index]).length === 1;
    return isFound ? { name } : { name, source: column };
  });
}
