// Chooses the column, or the columns, that hold each event's time.
import { badInput, prefixError, quote } from '../../util/errors.js';
import { isMissing, type Sample } from '../cells/cells.js';
import { joinTimeParts } from '../cells/time-parts.js';
import { listNames, looseName } from '../columns/columns.js';
import { affinityOf, hasTimeWord, isBestName, isEnd, isHourName, rankOfName } from './time-names.js';
import { holdsForMost, readingOf, type TimeReading } from './time-reading.js';

const TIME_OF_DAY = /^\d\d?(?::\d\d(?::[\d.,]+)?|\.\d\d\.\d\d)(?: ?[AP]M)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?$/i;
const HOUR = /^(?:[01]?\d|2[0-3])$/;

export interface TimeChoice extends TimeReading {
  /** The columns that make up the time, as `joinTimeParts` takes them. Usually one. */
  readonly indexes: readonly number[];
}

interface Candidate extends TimeChoice {
  /** The first position at which two candidates differ decides between them. */
  readonly merits: readonly (number | boolean)[];
}

const cellsOf = ({ rows }: Sample, indexes: readonly number[]): unknown[] =>
  rows
    .map((row) => (indexes.length === 1 ? row[indexes[0]] : joinTimeParts(indexes.map((index) => row[index]))))
    .filter((cell) => !isMissing(cell));

function candidateOf(sample: Sample, indexes: readonly number[], ownColumns: number): Candidate | undefined {
  const name = sample.columns[indexes[0]];
  const cells = cellsOf(sample, indexes);
  const reading = readingOf(cells, indexes.length > 1 ? 'time' : name, sample);
  if (!reading) return undefined;
  const merits = [
    reading.isPlausible,
    indexes[0] < ownColumns,
    rankOfName(name),
    isBestName(name),
    cells.length === sample.rows.length,
    // A time that all rows share is more likely that of the report.
    reading.varies,
    !isEnd(name),
    hasTimeWord(name),
    isBestName(name) && reading.hasClock,
    !reading.refusal,
  ];
  return { ...reading, indexes, merits };
}

function byMerit({ merits: a }: Candidate, { merits: b }: Candidate): number {
  const at = a.findIndex((merit, index) => merit !== b[index]);
  return at < 0 ? 0 : Number(b[at]) - Number(a[at]);
}

function holds(sample: Sample, index: number, pattern: RegExp): boolean {
  return holdsForMost(cellsOf(sample, [index]), (cell) => pattern.test(String(cell).trim()));
}

/** The columns that hold a time of day, or if there is none, an hour. */
function clocksOf(sample: Sample): number[] {
  const indexes = [...sample.columns.keys()];
  const clocks = indexes.filter((index) => holds(sample, index, TIME_OF_DAY));
  return clocks.length > 0
    ? clocks
    : indexes.filter((index) => isHourName(sample.columns[index]) && holds(sample, index, HOUR));
}

/** The date with its time of day, or with a caveat if it is not clear that one belongs to it. */
function withClock(sample: Sample, date: TimeChoice, ownColumns: number): TimeChoice {
  const { columns } = sample;
  const clocks = date.hasClock ? [] : clocksOf(sample);
  if (clocks.length === 0) return date;
  const affinities = clocks.map((index) =>
    affinityOf(date.indexes.length > 1 ? '' : columns[date.indexes[0]], columns[index]),
  );
  const best = clocks.filter((_, at) => affinities[at] > 0 && affinities[at] === Math.max(...affinities));
  const minute = isHourName(columns[best[0]] ?? '') ? columns.findIndex((name) => /^min(?:ute)?$/i.test(name)) : -1;
  const indexes = [...date.indexes, ...best, ...(minute < 0 ? [] : [minute])];
  const joined = best.length === 1 ? candidateOf(sample, indexes, ownColumns) : undefined;
  if (joined) return joined;
  const both = JSON.stringify([...date.indexes, clocks[0]].map((index) => columns[index])).replaceAll('","', '", "');
  const caveat = `${quote(columns[clocks[0]])} holds a time of day, which is not added to this one. To add it, write @source(columns: ${both}).`;
  return { ...date, caveats: [...date.caveats, caveat] };
}

export function holdsTimes(sample: Sample): boolean {
  return sample.columns.some((_, index) => candidateOf(sample, [index], Infinity)?.isPlausible);
}

/** The sample's columns from `ownColumns` on stand for `key=value` folders. */
export function chooseTime(sample: Sample, ownColumns = sample.columns.length): TimeChoice {
  const { columns } = sample;
  const calendar = ['year', 'month', 'day'].map((name) => columns.map(looseName).indexOf(name));
  const singles = columns.flatMap((column, index) => (column.startsWith('__') ? [] : [[index]]));
  const [date, ...others] = [...singles, ...(calendar.includes(-1) ? [] : [calendar])]
    .flatMap((indexes) => candidateOf(sample, indexes, ownColumns) ?? [])
    .sort(byMerit);
  if (!date) {
    throw badInput(
      `No column holds times in a form that is known. Found: ${listNames(columns)}. Write a definition whose ` +
        'Timestamp field has @source(column:, format:), and give it with --schema.',
    );
  }
  const name = quote(columns[date.indexes[0]]);
  if (date.refusal) throw prefixError(date.refusal, `column ${name}`);
  const chosen = withClock(sample, date, ownColumns);
  const rivals = listNames(others.map(({ indexes }) => columns[indexes[0]]));
  const choice = `${name} seems to say best when each event happened. The time could also come from ${rivals}.`;
  return others.length > 0 ? { ...chosen, caveats: [...chosen.caveats, choice] } : chosen;
}
