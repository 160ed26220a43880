// The queries that GraphiQL opens with. They are built around one stored event, so each of them finds something.
import { randomInt, randomUUID } from 'node:crypto';
import type { Engine } from '../engine/engine.js';
import { toOutput } from '../model/coerce.js';
import type { Dataset, Field, FieldType } from '../model/dataset.js';
import { dimensionOf, valueAt } from '../model/rows.js';
import { ALL_TIME, formatTime, isSupportedTime, UNIT_MS } from '../model/time.js';
import { INT_MAX, type Value } from '../model/values.js';
import { storedRows } from '../query/stored-rows.js';

const BUCKETS = 5;
const PLACEHOLDERS: Record<FieldType, Value> = {
  Int: 1,
  Long: 1,
  Float: 1,
  Decimal: 1,
  Boolean: 1,
  String: 'a',
  ID: 'a',
  Timestamp: 0,
};

export interface ExampleEvent {
  readonly timeMs: number;
  readonly values: ReadonlyMap<string, Value>;
}

export async function findExampleEvent(engine: Engine): Promise<ExampleEvent> {
  const dataset = engine.dataset();
  const session = engine.openSession();
  try {
    for await (const rows of storedRows(session, dataset, { filter: true, range: ALL_TIME })) {
      // Nulls sort first, and make poor examples.
      const row = rows.length - 1;
      const values = dataset.dimensions.map(({ name }) => [name, valueAt(dimensionOf(rows, name), row)] as const);
      return { timeMs: rows.ticks[row] * UNIT_MS[dataset.granularity], values: new Map(values) };
    }
    return { timeMs: Date.now(), values: new Map() };
  } finally {
    session.close();
  }
}

/** A fixed id could be one that the store has seen, and the example would then add nothing. */
function unusedId({ type }: Field): Value {
  return type === 'Int' || type === 'Long' ? randomInt(INT_MAX) : randomUUID();
}

export function exampleQueries(dataset: Dataset, { timeMs, values }: ExampleEvent): string {
  const argument = (field: Field): string => {
    const standIn = field === dataset.eventId?.field ? unusedId(field) : PLACEHOLDERS[field.type];
    const value = values.has(field.name) ? (values.get(field.name) as Value) : standIn;
    // GraphiQL's page holds these queries in a script, which stored text must not be able to close.
    return `${field.name}: ${JSON.stringify(toOutput(value, field)).replaceAll('<', '\\u003c')}`;
  };
  const fromMs = Math.floor(timeMs / UNIT_MS.DAY) * UNIT_MS.DAY;
  const date = (ms: number): string => formatTime(ms).slice(0, 10);
  const toMs = fromMs + BUCKETS * UNIT_MS.DAY;
  const to = isSupportedTime(toMs) ? `, timestampTo: "${date(toMs)}"` : '';
  const range = `timestampFrom: "${date(fromMs)}"${to}, granularity: DAY`;
  const keys = dataset.dimensions.slice(0, 2).map(argument);
  const shapes = {
    MultiIndex: keys,
    Range: [range],
    IndexWithRange: [...keys.slice(0, 1), range],
    MultiIndexWithRange: [...keys, range],
  };
  const queries = Object.entries(shapes).map(
    ([name, args]) =>
      `query ${name} {\n  getCount${args.length > 0 ? `(${args.join(', ')})` : ''} {\n    count\n  }\n}`,
  );
  const fields = [...(dataset.eventId ? [dataset.eventId.field] : []), ...dataset.dimensions, ...dataset.measures];
  const event = [`${dataset.time.name}: "${formatTime(timeMs)}"`, ...fields.map(argument)].join(', ');
  const ingest = `# This one stores an event.\nmutation Ingest {\n  ingest(events: [{ ${event} }]) {\n    accepted\n  }\n}`;
  return `${['# Press the run button and pick an operation.', ...queries, ingest].join('\n\n')}\n`;
}
