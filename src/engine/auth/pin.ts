import { hash } from 'node:crypto';
import type { EventInput } from '../../ingest/live/event-input.js';
import { allOf, assume, type Filter, within } from '../../model/filter/filter.js';
import { setOf } from '../../model/filter/value-set.js';
import type { Dataset, Dimension } from '../../model/schema/dataset.js';
import { toDimensionValue, toOutput } from '../../model/values/coerce.js';
import type { Value } from '../../model/values/values.js';
import { prefixError, quote, TallyError } from '../../util/errors.js';
import type { Pins, PinValue } from './grant.js';

/** 132 bits. */
const TENANT_LENGTH = 22;

interface Held {
  readonly dimension: Dimension;
  readonly value: Value;
  /** The value as a client would write it. */
  readonly input: PinValue;
}

export function forbidden(message: string): TallyError {
  return new TallyError('FORBIDDEN', message);
}

function hold(dataset: Dataset, name: string, given: PinValue): Held {
  const closed = (reason: string): Error =>
    forbidden(
      `${dataset.name} is closed to this token, which is pinned to ${name} = ${quote(given)}: ${reason}. Use another token.`,
    );
  const dimension = dataset.dimensions.find((candidate) => candidate.name === name);
  if (!dimension) throw closed('it has no such dimension');
  try {
    const value = toDimensionValue(given, dimension);
    return { dimension, value, input: toOutput(value, dimension) };
  } catch {
    throw closed(`that is no value of its type, ${dimension.type}${dimension.required ? '!' : ''}`);
  }
}

/** A token's pins, as they bind one dataset. A dataset that cannot be bound by all of them is refused. */
export class Pin {
  readonly cursorKey: Buffer;
  readonly #held: readonly Held[];

  constructor(dataset: Dataset, { values, cursorKey }: Pins) {
    this.cursorKey = cursorKey;
    this.#held = [...values].sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, given]) => hold(dataset, name, given));
  }

  /** Equal for equal pins, however a token orders or spells them. Stored retry keys and event ids depend on it. */
  get tenant(): string {
    const canonical = this.#held.map(({ dimension, input }) => [dimension.name, input === null ? null : String(input)]);
    return hash('sha256', JSON.stringify(canonical), 'base64url').slice(0, TENANT_LENGTH);
  }

  /** A filter that asks only for other people's events is refused, since a zero could end up on their invoice. */
  narrow(filter: Filter): Filter {
    const rest = this.#held.reduce((left, { dimension, value }) => assume(left, dimension.name, value), filter);
    if (rest === false && filter !== false) throw this.#outside('The filter');
    return allOf([
      rest,
      ...this.#held.map(({ dimension: { name, type }, value }) => within(name, setOf([value], type))),
    ]);
  }

  /** The pins, as a client would write them in `where`. */
  get where(): object {
    return Object.fromEntries(this.#held.map(({ dimension, input }) => [dimension.name, { eq: input }]));
  }

  /** An event that leaves a pinned dimension out is given its value. */
  applyTo(events: readonly EventInput[]): EventInput[] {
    const pinned = Object.fromEntries(this.#held.map(({ dimension, input }) => [dimension.name, input]));
    return events.map((event, index) => {
      for (const { dimension, value } of this.#held) {
        const { name } = dimension;
        if (!Object.hasOwn(event, name) || event[name] === undefined) continue;
        let given: Value;
        try {
          given = toDimensionValue(event[name], dimension);
        } catch (error) {
          throw prefixError(error, `events[${index}].${name}`);
        }
        if (given !== value) throw this.#outside(`events[${index}].${name}`);
      }
      return { ...event, ...pinned };
    });
  }

  #outside(subject: string): TallyError {
    const pins = this.#held.map(({ dimension, input }) => `${dimension.name} = ${quote(input)}`).join(', ');
    return forbidden(`${subject} is outside this token's pin, ${pins}. Keep within it, or use another token.`);
  }
}
