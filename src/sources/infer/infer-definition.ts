// Infers a dataset definition, as SDL text, from a sample of an input.
import { badInput, quote } from '../../util/errors.js';
import { styleOf } from '../cells/cell-styles.js';
import { isMissing } from '../cells/cells.js';
import { type DecimalMark, detectDecimalMarks } from '../cells/number-text.js';
import { looseName } from '../columns/columns.js';
import { exportKindOf, summaryColumns } from '../columns/reserved-columns.js';
import type { FolderValues } from '../io/folders.js';
import { type NamedColumn, nameColumns } from './field-names.js';
import { chooseField, type FieldChoice } from './infer-field.js';
import { chooseTime, type TimeChoice } from './infer-time.js';
import type { InputSample } from './sample-input.js';

/** Not counting the time field. */
const FIELDS_MAX = 255;

interface InferredField extends FieldChoice, NamedColumn {
  readonly column: string;
  readonly columns?: readonly string[];
  readonly format?: string;
}

function inferFields(
  sample: InputSample,
  names: readonly NamedColumn[],
  timeIndexes: readonly number[],
): InferredField[] {
  const { columns, rows, earlyRows, declared } = sample;
  const kind = exportKindOf(columns);
  const cellsOf = (index: number): unknown[] => rows.map((row) => row[index]);
  const infer = (fileMarks: readonly DecimalMark[], index: number): InferredField => {
    const column = columns[index];
    const cells = cellsOf(index);
    if (column === '') return { column, name: '', caveat: 'it has no name' };
    const style = styleOf(cells.slice(0, earlyRows), fileMarks, sample);
    const choice = chooseField({
      column,
      cells,
      style,
      declared: declared?.[index],
      isMeasure: kind === 'rows' ? false : undefined,
    });
    return { ...choice, ...(kind ? { name: column } : names[index]), column };
  };
  const indexes = columns.flatMap((column, index) => {
    // Skip always-empty columns that are unnamed or stand for a JSON object that is null in some records.
    const isPlaceholder = column === '' || columns.some((other) => other.startsWith(`${column}.`));
    const isSkipped = timeIndexes.includes(index) || (kind && column.startsWith('__'));
    return isSkipped || (isPlaceholder && cellsOf(index).every(isMissing)) ? [] : index;
  });
  const alone = indexes.map((index) => infer([], index));
  // As in a load, a column that does not show its decimal mark uses the one found in the other numeric columns.
  const numeric = indexes.filter((_, at) => alone[at].isMeasure);
  const marks = detectDecimalMarks(numeric.flatMap((index) => cellsOf(index).slice(0, earlyRows)));
  return marks.length === 0 ? alone : indexes.map((index) => infer(marks, index));
}

/** A folder has one value for a whole file, so it becomes a dimension even if that value is a number. */
function folderFields(folders: FolderValues, names: readonly NamedColumn[]): InferredField[] {
  return folders.map(([column, value], index) => ({
    ...chooseField({ column, cells: [value], style: {}, isMeasure: false }),
    ...names[index],
    column,
  }));
}

function exportedMeasures({ columns, rows }: InputSample): InferredField[] {
  const names =
    exportKindOf(columns) === 'rows' ? columns.flatMap((column) => /^__(\w+)_sum$/.exec(column)?.[1] ?? []) : [];
  return names.map((name) => {
    const { min, max, residue = '' } = summaryColumns({ name, type: 'Float' });
    const cells = rows.flatMap((row) => [row[columns.indexOf(min)], row[columns.indexOf(max)]]);
    const hasPlaces = cells.some((cell) => String(cell).includes('.'));
    const declared = columns.includes(residue) ? 'Float' : hasPlaces ? 'Decimal' : 'Long';
    return {
      ...chooseField({ column: name, cells, style: { mark: '.' }, declared, isMeasure: true }),
      name,
      column: name,
    };
  });
}

function fieldLines({
  name,
  type,
  isMeasure,
  scale,
  source,
  columns,
  format,
  nullIf,
  caveat,
}: InferredField): string[] {
  const settings = Object.entries({ column: source, columns, format, nullIf })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${JSON.stringify(value).replaceAll('","', '", "')}`);
  const parts = [
    `${name}: ${type}${type === 'Timestamp' ? '!' : ''}`,
    ...(isMeasure ? [scale === undefined ? '@measure' : `@measure(scale: ${scale})`] : []),
    ...(settings.length > 0 ? [`@source(${settings.join(', ')})`] : []),
  ];
  return [...(caveat?.split('\n').map((line) => `# ${line}`) ?? []), parts.join(' ')];
}

function datasetDirective({ unit, hasMilliseconds }: TimeChoice): string {
  const settings = [
    ...(hasMilliseconds ? ['granularity: MILLISECOND'] : []),
    ...(unit === 'SECOND' ? [] : [`timeUnit: ${unit}`]),
  ];
  return settings.length > 0 ? `@dataset(${settings.join(', ')})` : '@dataset';
}

export function inferDefinition(sample: InputSample, allFolders: FolderValues = []): string {
  const { columns, rows, delimiter } = sample;
  if (rows.length === 0) throw badInput('There are no events to infer a definition from. Give one with --schema.');
  const taken = new Set(columns.map(looseName));
  const folders = allFolders.filter(([key]) => !taken.has(looseName(key)));
  const allColumns = [...columns, ...folders.map(([key]) => key)];
  const withFolders = (row: readonly unknown[]) =>
    allColumns.map((_, at) => folders[at - columns.length]?.[1] ?? row[at]);
  const time = chooseTime(
    { ...sample, columns: allColumns, rows: folders.length > 0 ? rows.map(withFolders) : rows },
    columns.length,
  );
  const timeColumns = time.indexes.map((index) => allColumns[index]);
  const [column] = timeColumns;
  if (delimiter && /^\d[\d\s.,:/TZ+-]{5,}$/.test(column)) {
    throw badInput(`The first row holds data such as ${quote(column)}. Add a header row that names the columns.`);
  }
  const names = nameColumns(allColumns);
  const [firstIndex, ...laterIndexes] = time.indexes;
  const isTimestampFree = names.every(({ name }) => name !== 'timestamp');
  const joinedName = { name: isTimestampFree ? 'timestamp' : names[firstIndex].name, columns: timeColumns };
  const timeName = exportKindOf(columns) ? { name: column } : laterIndexes.length > 0 ? joinedName : names[firstIndex];
  const inferred = [
    ...inferFields(sample, names, time.indexes),
    ...folderFields(folders, names.slice(columns.length)).filter((field) => !timeColumns.includes(field.column)),
    ...exportedMeasures(sample),
  ];
  const fields = inferred.filter(({ type }) => type).slice(0, FIELDS_MAX);
  const leftOut = [
    ...inferred
      .filter((field) => !fields.includes(field))
      .map((field) => [field.column, field.type ? 'a dataset has no room for more fields' : field.caveat]),
    ...[...(sample.unsupported ?? [])].map(([name, type]) => [name, `no field can hold the Parquet type ${type}`]),
  ];
  const body = [
    ...fieldLines({
      ...timeName,
      column,
      type: 'Timestamp',
      format: time.format,
      caveat: time.caveats.join('\n') || undefined,
    }),
    ...fields.flatMap(fieldLines),
    ...(sample.records === undefined ? [] : [`# The events are those in the list ${quote(sample.records)}.`]),
    ...leftOut.map(([name, reason]) => `# The column ${quote(name)} is left out: ${reason}.`),
  ];
  return [`type Event ${datasetDirective(time)} {`, ...body.map((line) => `  ${line}`), '}\n'].join('\n');
}
