// Decides which column of a file feeds which field.
import { allNamesOf, type Dataset, type Field, fieldsOf } from '../../model/schema/dataset.js';
import { badInput, quote } from '../../util/errors.js';
import { COUNT_COLUMN, EVENT_COLUMN, type ExportKind, exportKindOf, summaryColumns } from './reserved-columns.js';

const LISTED_NAMES_MAX = 12;

/** A column that the dataset looks for. */
export interface WantedColumn {
  readonly column: string;
  /** Tried if there is no such column: a renamed field's other names. */
  readonly fallbacks?: readonly string[];
  readonly required: boolean;
  /** Undefined for an export's reserved columns, such as `__count`. */
  readonly field?: Field;
}

/** Normalizes a name for loose matching, by lowercasing it and removing spaces, `_` and `-`. A leading `__` stays. */
export function looseName(name: string): string {
  const loose = name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]/g, '');
  return name.startsWith('__') ? `__${loose}` : loose;
}

export function listNames(names: readonly string[]): string {
  const more = names.length - LISTED_NAMES_MAX;
  return names.slice(0, LISTED_NAMES_MAX).map(quote).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** The columns to look for, of which the time's comes first. An export of rows has no event ids. */
export function wantedColumns(dataset: Dataset, kind?: ExportKind): WantedColumn[] {
  if (!kind) {
    const laterParts = dataset.time.source.columns?.slice(1) ?? [];
    return [
      ...fieldsOf(dataset).map((field) => ({
        column: field.source.column ?? field.source.columns?.[0] ?? field.name,
        fallbacks: field.source.column === undefined ? field.otherNames : undefined,
        required: field.required,
        field,
      })),
      ...laterParts.map((column) => ({ column, required: true, field: dataset.time })),
    ];
  }
  const named = (field: Field): WantedColumn => ({
    column: field.name,
    fallbacks: field.otherNames,
    required: field.required,
    field,
  });
  if (kind === 'events') return [...fieldsOf(dataset).map(named), { column: EVENT_COLUMN, required: true }];
  return [
    ...[dataset.time, ...dataset.dimensions].map(named),
    { column: COUNT_COLUMN, required: true },
    // Optional even for a required measure, since rows stored before it was added have no values for it.
    ...dataset.measures.flatMap((measure) => {
      const [own, ...others] = allNamesOf(measure).map((name) => Object.values(summaryColumns({ ...measure, name })));
      return own.map((column, at) => ({ column, fallbacks: others.map((each) => each[at]), required: false }));
    }),
  ];
}

/** What the dataset looks for in a file that has these columns. */
export function wantedAmong(dataset: Dataset, columns: readonly string[]): WantedColumn[] {
  return wantedColumns(dataset, exportKindOf(columns));
}

function indexesByName(names: readonly (string | undefined)[]): Map<string | undefined, number[]> {
  const indexes = new Map<string | undefined, number[]>();
  for (const [index, name] of names.entries()) indexes.set(name, [...(indexes.get(name) ?? []), index]);
  return indexes;
}

/**
 * For each wanted column, the indexes in `columns` that match it. An exact match wins, and a column that matches one
 * wanted name exactly is never a loose match for another.
 */
export function candidatesFor(wanted: readonly WantedColumn[], columns: readonly string[]): number[][] {
  const claimed = new Set(wanted.map(({ column }) => column));
  const exact = indexesByName(columns);
  const loose = indexesByName(columns.map((name) => (claimed.has(name) ? undefined : looseName(name))));
  const find = (column: string): number[] => {
    // `price#2` is the second column named `price`.
    const [, name, number] = /^(.*)#([1-9]\d*)$/s.exec(column) ?? [];
    const numbered = number ? exact.get(name)?.[+number - 1] : undefined;
    return exact.get(column) ?? (numbered === undefined ? (loose.get(looseName(column)) ?? []) : [numbered]);
  };
  return wanted.map(
    ({ column, fallbacks = [] }) => [column, ...fallbacks].map(find).find(({ length }) => length > 0) ?? [],
  );
}

export function ambiguousColumns(column: string, names: readonly string[]): Error {
  return badInput(
    `The columns ${listNames(names)} all match ${quote(column)}. ` +
      `Rename all but one, or pick one with @source(column: ${quote(names[0] === names[1] ? `${names[0]}#1` : names[0])}).`,
  );
}

/** For each wanted column, its index in `columns`, or -1. */
export function matchColumns(wanted: readonly WantedColumn[], columns: readonly string[]): number[] {
  return candidatesFor(wanted, columns).map((found, index) => {
    if (found.length <= 1) return found[0] ?? -1;
    throw ambiguousColumns(
      wanted[index].column,
      found.map((at) => columns[at]),
    );
  });
}

/** The named columns that feed no field. */
export function unusedColumns(wanted: readonly WantedColumn[], columns: readonly string[]): string[] {
  const used = new Set(candidatesFor(wanted, columns).flat());
  return columns.filter((name, index) => name !== '' && !used.has(index));
}
