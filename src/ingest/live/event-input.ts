// Validates the events of a mutation and converts them to rows.
import { createHash } from 'node:crypto';
import type { Rows } from '../../columnar/rows.js';
import { RowsBuilder } from '../../columnar/rows-builder.js';
import { type Limits, raiseLimitHint } from '../../model/limits.js';
import { type Dataset, type Field, fieldsOf } from '../../model/schema/dataset.js';
import { parseTimestamp } from '../../model/time/time.js';
import { toDimensionValue, toMeasureValue } from '../../model/values/coerce.js';
import type { Value } from '../../model/values/values.js';
import { badInput, formatCount, limitExceeded, prefixError } from '../../util/errors.js';
import type { Exact } from '../../util/exact.js';

const KEY_LENGTH_MAX = 256;

export type EventInput = Readonly<Record<string, unknown>>;

export interface Sender {
  readonly key?: string;
  /** Scopes retry keys and event ids, so that those of different tenants never collide. */
  readonly tenant?: string;
}

export interface Events {
  readonly rows: Rows;
  /** The retry key as it is stored, with the tenant's prefix. */
  readonly keyName: string | undefined;
  /** Equal for the same events in any order or notation. Empty unless the mutation has a retry key. */
  readonly digest: string;
}

export function checkKey(key: string | undefined): void {
  if (key === undefined) return;
  if (key === '') throw badInput('The key is empty. Give each batch a key of its own, or leave the key out.');
  if (key.length > KEY_LENGTH_MAX)
    throw limitExceeded(`The key is longer than ${KEY_LENGTH_MAX} characters. Shorten or hash it.`);
  if (!key.isWellFormed()) throw badInput('The key holds half of a surrogate pair. Send valid Unicode.');
}

/**
 * Serialises an event for the digest. Nulls are omitted and fields sorted, so that a retry still matches after the
 * dataset has gained a field.
 */
function eventSerializer(fields: readonly Field[]): (values: readonly Value[]) => string {
  const order = fields.map((_, index) => index).sort((a, b) => (fields[a].name < fields[b].name ? -1 : 1));
  return (values) => {
    let line = '';
    for (const index of order) {
      const value = values[index];
      if (value !== null) line += `${fields[index].name}=${typeof value === 'string' ? JSON.stringify(value) : value},`;
    }
    return line;
  };
}

export function readEvents(dataset: Dataset, events: readonly EventInput[], sender: Sender, limits: Limits): Events {
  const { key, tenant } = sender;
  checkKey(key);
  if (events.length > limits.mutationEvents) {
    throw limitExceeded(
      `There are ${formatCount(events.length)} events, and a mutation takes ${formatCount(limits.mutationEvents)}. Send several, load a file, ${raiseLimitHint('mutationEvents')}`,
    );
  }
  const needsDigest = key !== undefined;
  const prefix = tenant === undefined ? '' : `\0${tenant}\0`;
  const { time, eventId } = dataset;
  const builder = new RowsBuilder(dataset, events.length);
  const dimensions: Value[] = [];
  const measures: (Exact | null)[] = [];
  const serialize = eventSerializer(fieldsOf(dataset));
  const lines: string[] = [];
  let field: Field = time;
  const read = (event: EventInput, next: Field): unknown => {
    field = next;
    return Object.hasOwn(event, next.name) ? event[next.name] : undefined;
  };
  try {
    for (const event of events) {
      const timeMs = parseTimestamp(read(event, time), dataset.timeUnit);
      const id = eventId ? toDimensionValue(read(event, eventId.field), eventId.field, limits.textLength) : null;
      if (typeof id === 'string' && id.trim() === '')
        throw badInput('An event id cannot be empty or blank. Give each event one of its own.');
      for (const [index, dimension] of dataset.dimensions.entries())
        dimensions[index] = toDimensionValue(read(event, dimension), dimension, limits.textLength);
      for (const [index, measure] of dataset.measures.entries())
        measures[index] = toMeasureValue(read(event, measure), measure);
      if (needsDigest) lines.push(serialize([timeMs, ...(eventId ? [id] : []), ...dimensions, ...measures]));
      builder.add(timeMs, dimensions, measures, id === null ? null : prefix + id);
    }
  } catch (error) {
    throw prefixError(error, `events[${builder.length}].${field.name}`);
  }
  const digest = needsDigest ? createHash('sha256').update(lines.sort().join('\n')).digest('base64') : '';
  return { rows: builder.finish(), keyName: key && prefix + key, digest };
}
