// Converts messages to rows. Each is read by itself, so that no answer depends on which were fetched together.
import { isUtf8 } from 'node:buffer';
import type { Rows } from '../../columnar/rows.js';
import type { Limits } from '../../model/limits.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { UNIT_MS } from '../../model/time/time.js';
import { badInput, TallyError } from '../../util/errors.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import { checkNotCompact } from '../cells/cell-styles.js';
import { detectFineUnit, type FineUnit } from '../cells/fine-times.js';
import { Collector } from '../columns/collector.js';
import { wantedColumns } from '../columns/columns.js';
import { COUNT_COLUMN } from '../columns/reserved-columns.js';
import { columnFinder } from '../json/json-columns.js';
import { longNumbersIn, parseJsonRecord } from '../json/json-records.js';
import { recordAdder } from '../json/read-json.js';
import type { Message } from './committed.js';

const MESSAGES_PER_STEP = 256;
const DATE_DIGITS_MIN = 19_000_101;
const LIKELY_FROM_MS = Date.UTC(2000, 0);
const LIKELY_AHEAD_MS = 366 * UNIT_MS.DAY;

export interface ReadMessages {
  readonly rows: Rows;
  /** Each row's position among the messages. */
  readonly positions: readonly number[];
  readonly rejected: readonly { readonly index: number; readonly message: string }[];
}

function textOf(value: Buffer | null, { recordBytes }: Limits): string {
  if (!value?.length) throw badInput('The message has no value. Send each event as a JSON object.');
  if (value.length > recordBytes)
    throw badInput(`The message is longer than ${recordBytes / 2 ** 20} MiB. Send one event in each.`);
  if (value[0] === 0)
    throw badInput("The message begins with a zero byte, as a schema registry's do. Send plain JSON.");
  if (!isUtf8(value)) throw badInput('The message is not UTF-8. Send each event as a JSON object.');
  return value.toString('utf8', value[0] === 0xef && value[1] === 0xbb && value[2] === 0xbf ? 3 : 0);
}

/** One value cannot show how its column is written, so it is refused only if it is no likely time since 1970 either. */
function checkNotCalendarDigits(dataset: Dataset, time: unknown): void {
  const number = typeof time === 'number' || (typeof time === 'string' && !time.includes('-')) ? Number(time) : NaN;
  const ms = number * UNIT_MS[dataset.timeUnit];
  if (number >= DATE_DIGITS_MIN && (ms < LIKELY_FROM_MS || ms > Date.now() + LIKELY_AHEAD_MS))
    checkNotCompact(dataset, [time]);
}

export function* readMessages(dataset: Dataset, messages: readonly Message[], limits: Limits): Steps<ReadMessages> {
  const collector = new Collector(dataset, { limits, keepsGoing: true }, messages.length);
  const adderFor = (fineUnit?: FineUnit) =>
    recordAdder(dataset, new Map([[dataset.time.name, { emptyIsNull: false, fineUnit }]]), collector);
  const adders = { plain: adderFor(), microseconds: adderFor('microseconds'), nanoseconds: adderFor('nanoseconds') };
  const columns = wantedColumns(dataset).map(({ column }) => column);
  const timeOf = columnFinder(columns[0], new Set(columns));
  const [positions, rejected]: [number[], ReadMessages['rejected'][number][]] = [[], []];
  for (let index = 0; index < messages.length; index++) {
    try {
      const text = textOf(messages[index].value, limits);
      const record = parseJsonRecord(text, false);
      if (record[COUNT_COLUMN] !== undefined)
        throw badInput(`The message has ${COUNT_COLUMN}, as a rolled-up row of an export does. Load exports as files.`);
      const longNumbers = longNumbersIn(text);
      const time = timeOf(record);
      if (!dataset.time.source.format) checkNotCalendarDigits(dataset, time);
      const unit = longNumbers && detectFineUnit([time]);
      adders[unit ?? 'plain'](record, text, longNumbers);
      positions.push(index);
    } catch (error) {
      if (!(error instanceof TallyError)) throw error;
      rejected.push({ index, message: error.message });
    }
    if (index % MESSAGES_PER_STEP === 0) yield;
  }
  return { rows: collector.finish(messages.length).rows, positions, rejected };
}
