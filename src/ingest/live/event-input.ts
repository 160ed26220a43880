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

/** Lists an event's values in the order of some fields. Going through its keys is faster than looking up each name. */
class FieldValues {
  readonly #positions: ReadonlyMap<string, number>;
  readonly #values: unknown[];
  // Events nearly always have their keys in one order, so the previous event's save a look-up by name.
  readonly #lastKeys: string[] = [];
  readonly #lastPositions: (number | undefined)[] = [];

  constructor(fields: readonly Field[]) {
    this.#positions = new Map(fields.map(({ name }, position) => [name, position]));
    this.#values = fields.map(() => undefined);
  }

  /** The result is valid until the next call. */
  read(event: EventInput): readonly unknown[] {
    const values = this.#values;
    for (let position = 0; position < values.length; position++) values[position] = undefined;
    let index = 0;
    for (const key in event) {
      if (this.#lastKeys[index] !== key) {
        this.#lastKeys[index] = key;
        this.#lastPositions[index] = this.#positions.get(key);
      }
      const position = this.#lastPositions[index++];
      if (position !== undefined) values[position] = event[key];
    }
    return values;
  }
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
  const fields = [time, ...(eventId ? [eventId.field] : []), ...dataset.dimensions, ...dataset.measures];
  const given = new FieldValues(fields);
  let position = 0;
  try {
    for (const event of events) {
      const values = given.read(event);
      position = 0;
      const timeMs = parseTimestamp(values[0], dataset.timeUnit);
      const id = eventId ? toDimensionValue(values[++position], eventId.field, limits.textLength) : null;
      if (typeof id === 'string' && id.trim() === '')
        throw badInput('An event id cannot be empty or blank. Give each event one of its own.');
      for (let index = 0; index < dataset.dimensions.length; index++)
        dimensions[index] = toDimensionValue(values[++position], dataset.dimensions[index], limits.textLength);
      for (let index = 0; index < dataset.measures.length; index++)
        measures[index] = toMeasureValue(values[++position], dataset.measures[index]);
      if (needsDigest) lines.push(serialize([timeMs, ...(eventId ? [id] : []), ...dimensions, ...measures]));
      builder.add(timeMs, dimensions, measures, id === null ? null : prefix + id);
    }
  } catch (error) {
    throw prefixError(error, `events[${builder.length}].${fields[position].name}`);
  }
  const digest = needsDigest ? createHash('sha256').update(lines.sort().join('\n')).digest('base64') : '';
  return { rows: builder.finish(), keyName: key && prefix + key, digest };
}
