// Reads one split of CSV or JSON.
import { open } from 'node:fs/promises';
import type { Dataset } from '../model/dataset.js';
import { badInput } from '../model/errors.js';
import { countLineEnds } from './boundaries.js';
import { Collector } from './collector.js';
import { wantedColumns } from './columns.js';
import { visitCsv } from './csv-records.js';
import { unreadable } from './inputs.js';
import {
  columnFinder,
  type JsonLayout,
  type JsonObject,
  mayRound,
  parseJsonRecord,
  visitJson,
} from './json-records.js';
import { COUNT_COLUMN } from './reserved-columns.js';
import type { ParsedSplit, ReadOptions } from './split.js';
import type { TextSplit } from './split-text.js';

/** Blank lines make a count of lines a poor guess at the rows, so it is capped. Columns grow when they must. */
const EXPECTED_CELLS_MAX = 4_000_000;

async function bytesOf({ text, name }: TextSplit): Promise<Buffer> {
  if (text instanceof Uint8Array) return Buffer.from(text.buffer, text.byteOffset, text.length);
  const file = await open(text.path).catch((error) => Promise.reject(unreadable(error, name)));
  try {
    const bytes = Buffer.allocUnsafe(text.bytes);
    for (let at = 0; at < bytes.length; ) {
      const { bytesRead } = await file.read(bytes, at, bytes.length - at, text.start + at);
      if (bytesRead === 0) throw badInput(`${name}: The file shrank while it was read. Load it once it is complete.`);
      at += bytesRead;
    }
    return bytes;
  } finally {
    await file.close();
  }
}

function jsonAdder(split: TextSplit, dataset: Dataset, collector: Collector, isExport: boolean) {
  const claimed = new Set(wantedColumns(dataset, isExport).map(({ column }) => column));
  const finders = [...claimed].map((column) => columnFinder(column, claimed));
  const add = collector.adderFor([...claimed], split.styles, false);
  const cells: unknown[] = finders.map(() => null);
  return (record: JsonObject): void => {
    for (let index = 0; index < finders.length; index++) cells[index] = finders[index](record);
    add(cells);
  };
}

/** Gives how many records it saw. */
function readJson(
  split: TextSplit,
  layout: JsonLayout,
  bytes: Buffer,
  text: string,
  dataset: Dataset,
  collector: Collector,
): number {
  const addEvent = jsonAdder(split, dataset, collector, false);
  const addExported = jsonAdder(split, dataset, collector, true);
  const hasLongNumbers = mayRound(text);
  let records = 0;
  visitJson(bytes, text, layout, (recordText, linesBefore) => {
    const offset = split.unit === 'line' ? linesBefore : records;
    records++;
    if (collector.hasStopped) return split.unit === 'row';
    try {
      const record = parseJsonRecord(recordText, hasLongNumbers && mayRound(recordText));
      if (record[COUNT_COLUMN] === undefined) addEvent(record);
      else addExported(record);
    } catch (error) {
      collector.reject(error, offset, recordText);
    }
    return true;
  });
  return records;
}

export async function readText(split: TextSplit, dataset: Dataset, options: ReadOptions): Promise<ParsedSplit> {
  const { form } = split;
  const bytes = await bytesOf(split);
  const text = bytes.toString();
  const lines = countLineEnds(text);
  const cellsPerRow = 2 + dataset.dimensions.length + 2 * dataset.measures.length;
  const collector = new Collector(dataset, options, Math.min(lines + 1, Math.ceil(EXPECTED_CELLS_MAX / cellsPerRow)));
  if (form.format === 'json') {
    const records = readJson(split, form.layout, bytes, text, dataset, collector);
    return collector.finish(split.unit === 'line' ? lines : records);
  }
  const onFault = (error: unknown, linesBefore: number, record: string): boolean => {
    collector.reject(error, linesBefore, record);
    return !collector.hasStopped;
  };
  const onRecord = collector.adderFor(form.columns, split.styles, true);
  visitCsv(text, { delimiter: form.delimiter, width: form.columns.length }, { onRecord, onFault });
  return collector.finish(lines);
}
