// Exports a dataset's rolled-up rows or its kept events as CSV or JSON Lines, in a form that can be loaded back.
import { stringify } from 'csv-stringify/sync';
import { readFilter } from '../../model/filter/filter-input.js';
import { type Dataset, type Field, fieldsOf, isClosedToPins } from '../../model/schema/dataset.js';
import { readQueryRange, type TimeBounds } from '../../model/time/time-range.js';
import { countUnlisted } from '../../query/events/find-rows.js';
import { sessionOfCount } from '../../query/paging/count-version.js';
import { readSelection, type Selection } from '../../query/plan/selection.js';
import { escapeExportText } from '../../sources/csv/spreadsheet-text.js';
import { badInput } from '../../util/errors.js';
import { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { Pin } from '../auth/pin.js';
import type { Engine } from '../engine.js';
import { type Cell, type ExportRecords, eventRecords, rowRecords } from './export-records.js';

type ExportFormat = 'csv' | 'jsonl';

export interface ExportRequest extends TimeBounds {
  readonly dataset?: string;
  readonly where?: unknown;
  readonly format: ExportFormat;
  readonly events?: boolean;
  readonly asOf?: string;
}

interface ExportOptions {
  readonly timeSlicer?: TimeSlicer;
  readonly pin?: Pin;
  /** Called before any text, with the matching events that an export of events has to leave out. */
  readonly onRolledUp?: (events: number) => void;
}

function formatRecords(records: Cell[][], { columns }: ExportRecords, format: ExportFormat): string {
  if (format === 'jsonl') {
    const toLine = (cells: Cell[]): string =>
      `${JSON.stringify(Object.fromEntries(cells.map((cell, index) => [columns[index].name, cell])))}\n`;
    return records.map(toLine).join('');
  }
  const string = (text: string, { index }: { index: number }): string =>
    columns[index].isText ? escapeExportText(text) : text;
  // Quote values with leading or trailing whitespace, because a load trims unquoted cells.
  return stringify(records, { cast: { string, boolean: String }, quoted_match: /[\r;\t]|^\s|\s$/ });
}

function recordsFor(
  dataset: Dataset,
  { events, format }: ExportRequest,
  isLeftOut: (field: Field) => boolean,
): ExportRecords {
  if (!events) return rowRecords(dataset, isLeftOut);
  if (!dataset.eventId)
    throw badInput(`${dataset.name} has no @eventId, so it keeps no single events. Leave out --events.`);
  const hasSources = fieldsOf(dataset).some(({ source }) =>
    Object.values(source).some((setting) => setting !== undefined),
  );
  return eventRecords(dataset, format === 'csv' || hasSources, isLeftOut);
}

async function* exportSelection(
  engine: Engine,
  selection: Selection,
  records: ExportRecords,
  { format, events }: ExportRequest,
  { timeSlicer = new TimeSlicer(), pin, onRolledUp }: ExportOptions,
): AsyncGenerator<string> {
  const current = engine.openSession(timeSlicer);
  try {
    const session = await sessionOfCount(
      current,
      selection,
      { laterPages: [], hasOtherAggregates: true, gauges: [], hasIntegral: false },
      () => pin?.tenant,
    );
    onRolledUp?.(events ? await countUnlisted(session, selection.dataset, selection) : 0);
    yield format === 'csv' ? stringify([records.columns.map(({ name }) => name)]) : '';
    for await (const some of records.read(session, selection)) {
      if (timeSlicer.shouldYield) await timeSlicer.yield();
      yield formatRecords(some, records, format);
    }
  } catch (error) {
    throw await current.explain(error);
  } finally {
    current.close();
  }
}

/** Streams one version as text. An invalid request throws before the first text, which may be empty. */
export function exportText(
  engine: Engine,
  request: ExportRequest,
  options: ExportOptions = {},
): AsyncGenerator<string> {
  const dataset = engine.dataset(request.dataset);
  const { asOf } = request;
  if (asOf !== undefined && typeof asOf !== 'string') throw badInput("asOf must be a snapshot's name, as text.");
  const filter = readFilter(dataset, { where: request.where }, engine.settings.limits);
  const range = readQueryRange(dataset, request);
  const selection = { ...readSelection(dataset, {}), filter: options.pin?.narrow(filter) ?? filter, range, asOf };
  return exportSelection(
    engine,
    selection,
    recordsFor(dataset, request, options.pin ? isClosedToPins : () => false),
    request,
    options,
  );
}
