// The queries that GraphiQL opens with. They are built around one stored event, so each of them finds something.
import { randomInt, randomUUID } from 'node:crypto';
import type { ExampleEvent } from '../../engine/example-event.js';
import { rootFieldNames } from '../../model/schema/api-names.js';
import type { Dataset, Field, FieldType } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { formatTime, isSupportedTime, UNIT_MS } from '../../model/time/time.js';
import { toOutput } from '../../model/values/coerce.js';
import { INT_MAX, type Value } from '../../model/values/values.js';

const BUCKETS = 5;
const GROUPS = 5;
const SUMS_MAX = 2;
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

/** GraphiQL's page needs no token, so on a server with a secret it must not reveal events or field names. */
export const EXAMPLE_WHEN_TOKEN_REQUIRED = `# This server needs a token. Put yours after "Bearer" under Headers, below.
# Then press the run button, and re-fetch the schema for completion and docs.

query Total {
  getCount {
    total
  }
}
`;

/** A fixed id might already be stored, and the example's event would then be dropped as a duplicate. */
function unusedId({ type }: Field): Value {
  return type === 'Int' || type === 'Long' ? randomInt(INT_MAX) : randomUUID();
}

function argumentOf(dataset: Dataset, { values }: ExampleEvent, field: Field): string {
  const placeholder = field === dataset.eventId?.field ? unusedId(field) : PLACEHOLDERS[field.type];
  const value = values.has(field.name) ? (values.get(field.name) as Value) : placeholder;
  // These queries are embedded in a script element, so escape `<` to keep stored text from closing it.
  return `${field.name}: ${JSON.stringify(toOutput(value, field)).replaceAll('<', '\\u003c')}`;
}

function daysFrom(timeMs: number): string {
  const fromMs = Math.floor(timeMs / UNIT_MS.DAY) * UNIT_MS.DAY;
  const date = (ms: number): string => formatTime(ms).slice(0, 10);
  const toMs = fromMs + BUCKETS * UNIT_MS.DAY;
  const to = isSupportedTime(toMs) ? `, timestampTo: "${date(toMs)}"` : '';
  return `timestampFrom: "${date(fromMs)}"${to}, granularity: DAY`;
}

function block(head: string, ...lines: string[]): string {
  return `${head} {\n  ${lines.join('\n').replaceAll('\n', '\n  ')}\n}`;
}

/** For the store's first dataset: the four shapes of `getCount`, and a mutation. */
export function exampleQueries(dataset: Dataset, example: ExampleEvent): string {
  const argument = (field: Field): string => argumentOf(dataset, example, field);
  const range = daysFrom(example.timeMs);
  const keys = dataset.dimensions.slice(0, 2).map(argument);
  const shapes = {
    MultiIndex: keys,
    Range: [range],
    IndexWithRange: [...keys.slice(0, 1), range],
    MultiIndexWithRange: [...keys, range],
  };
  const queries = Object.entries(shapes).map(([name, args]) =>
    block(`query ${name}`, block(`getCount${args.length > 0 ? `(${args.join(', ')})` : ''}`, 'count')),
  );
  const fields = [...(dataset.eventId ? [dataset.eventId.field] : []), ...dataset.dimensions, ...dataset.measures];
  const event = [`${dataset.time.name}: "${formatTime(example.timeMs)}"`, ...fields.map(argument)].join(', ');
  const ingest = `# This one stores an event.\n${block('mutation Ingest', block(`ingest(events: [{ ${event} }])`, 'accepted'))}`;
  return `${['# Press the run button and pick an operation.', ...queries, ingest].join('\n\n')}\n`;
}

/** For each other dataset: a ranking by its first dimension, and the days of one value of it. */
export function furtherQueries(dataset: Dataset, example: ExampleEvent): string {
  const { name } = dataset;
  const { getCount } = rootFieldNames(name, false);
  const summed = dataset.measures.filter(({ per }) => !per).slice(0, SUMS_MAX);
  const figures = ['total', ...(summed.length > 0 ? [block('sum', ...namesOf(summed))] : [])];
  const leading = dataset.dimensions.slice(0, 1);
  const rankings = leading.map(({ name: by }) => {
    const groups = block(`groups(by: ${by}, first: ${GROUPS})`, block('nodes', block('key', by), ...figures));
    return block(`query ${name}Top`, block(getCount, groups));
  });
  // Days to come would be empty, so a recent event gets the days up to now.
  const nowMs = Date.now();
  const firstMs =
    example.timeMs > nowMs ? example.timeMs : Math.min(example.timeMs, nowMs - (BUCKETS - 1) * UNIT_MS.DAY);
  const args = [...leading.map((field) => argumentOf(dataset, example, field)), daysFrom(firstMs)];
  const days = block(
    `query ${name}ByDay`,
    block(`${getCount}(${args.join(', ')})`, block('buckets', 'start', ...figures)),
  );
  return `# The dataset ${name}.\n${[...rankings, days].join('\n\n')}\n`;
}
