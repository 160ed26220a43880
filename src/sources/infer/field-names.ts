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
  const preferredNames = columns.map((column, index) => camelCase(column, index + 1));
  const looseNames = columns.map(looseName);
  const taken = new Set<string>();
  return columns.map((column, index) => {
    const preferred = preferredNames[index];
    // A column spelt exactly like a name has priority for it, and a numbered name must not take another column's.
    const isFree = (name: string) =>
      !taken.has(name) &&
      (name === preferred ? name === column || !columns.includes(name) : !preferredNames.includes(name));
    let name = preferred;
    for (let number = 2; !isFree(name); number++) name = `${preferred}${number}`;
    taken.add(name);
    const duplicates = columns.flatMap((other, at) => (other === column ? at : []));
    if (duplicates.length > 1) return { name, source: `${column}#${duplicates.indexOf(index) + 1}` };
    const isFound =
      looseName(name) === looseNames[index] && looseNames.filter((loose) => loose === looseNames[index]).length === 1;
    return isFound ? { name } : { name, source: column };
  });
}
