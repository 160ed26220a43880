// Enforces a token's pins: restricts the filters and events of a request to the pinned dimension values.
import { hash } from 'node:crypto';
import { TENANT_LENGTH } from '../../columnar/id-column.js';
import type { EventInput } from '../../ingest/live/event-input.js';
import { measureColumn } from '../../model/filter/event-conditions.js';
import { allOf, assume, conditionsOf, type Filter, within } from '../../model/filter/filter.js';
import { setOf } from '../../model/filter/value-set.js';
import {
  allNamesOf,
  type Dataset,
  type Dimension,
  type Field,
  fieldsOf,
  isClosedToPins,
  storedNameOf,
} from '../../model/schema/dataset.js';
import { toDimensionValue, toOutput } from '../../model/values/coerce.js';
import { compareValues, type Value } from '../../model/values/values.js';
import { quote, TallyError } from '../../util/errors.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import type { Pins, PinValue } from './grant.js';

const EVENTS_PER_STEP = 512;
const LISTED_VALUES_MAX = 5;

interface PinnedDimension {
  readonly dimension: Dimension;
  /** Sorted, and all different. */
  readonly values: readonly Value[];
  /** The values as a client would write them. */
  readonly inputs: readonly PinValue[];
}

/** What a pin leaves open of one dataset. */
export interface PinSummary {
  readonly dataset: string;
  readonly dimensions: readonly { readonly name: string; readonly values: readonly (string | null)[] }[];
  readonly internalFields: readonly string[];
}

export function forbidden(message: string): TallyError {
  return new TallyError('FORBIDDEN', message);
}

export function valueIfValid(input: unknown, dimension: Dimension): Value | undefined {
  try {
    return toDimensionValue(input, dimension);
  } catch {
    return undefined;
  }
}

function describePin(name: string, values: readonly PinValue[]): string {
  return `${name} = ${values.slice(0, LISTED_VALUES_MAX).map(quote).join(' or ')}${values.length > LISTED_VALUES_MAX ? ' or others' : ''}`;
}

function resolvePin(dataset: Dataset, name: string, given: readonly PinValue[]): PinnedDimension {
  const closed = (reason: string): Error =>
    forbidden(
      `${dataset.name} is closed to this token, which is pinned to ${describePin(name, given)}: ${reason}. Use another token.`,
    );
  const dimension = dataset.dimensions.find((candidate) => allNamesOf(candidate).includes(name));
  if (!dimension) throw closed('it has no such dimension');
  const found = given.map((input) => valueIfValid(input, dimension));
  if (found.includes(undefined))
    throw closed(`that is no value of its type, ${dimension.type}${dimension.required ? '!' : ''}`);
  const values = [...new Set(found as Value[])].sort(compareValues);
  return { dimension, values, inputs: values.map((value) => toOutput(value, dimension)) };
}

const textOf = (input: PinValue): string | null => (input === null ? null : String(input));

export function internalField({ name }: Field): TallyError {
  return forbidden(`${name} is internal, and this token is pinned. Leave it out, or use a token without pins.`);
}

/** A token's pins, resolved against one dataset. Throws FORBIDDEN if any of them does not fit the dataset. */
export class Pin {
  readonly cursorKey: Buffer;
  readonly #pinned: readonly PinnedDimension[];
  readonly #internal: readonly Field[];

  constructor(dataset: Dataset, { values, cursorKey }: Pins) {
    this.cursorKey = cursorKey;
    this.#pinned = [...values]
      .map(([name, given]) => resolvePin(dataset, name, given))
      .sort((a, b) => (storedNameOf(a.dimension) < storedNameOf(b.dimension) ? -1 : 1));
    this.#internal = fieldsOf(dataset).filter(isClosedToPins);
    if (new Set(this.#pinned.map(({ dimension }) => dimension)).size < this.#pinned.length)
      throw forbidden(`This token pins one dimension of ${dataset.name} by two of its names. Use another token.`);
  }

  /**
   * A hash of the pins, the same however a token orders or spells them. It must stay stable, because stored retry keys
   * and event ids depend on it.
   */
  get tenant(): string {
    const canonical = this.#pinned.map(({ dimension, inputs }) => [storedNameOf(dimension), ...inputs.map(textOf)]);
    return hash('sha256', JSON.stringify(canonical), 'base64url').slice(0, TENANT_LENGTH);
  }

  /** Returns undefined if the pins close the dataset. */
  static summarise(dataset: Dataset, pins: Pins): PinSummary | undefined {
    try {
      const pin = new Pin(dataset, pins);
      return {
        dataset: dataset.name,
        dimensions: pin.#pinned.map(({ dimension: { name }, inputs }) => ({ name, values: inputs.map(textOf) })),
        internalFields: pin.#internal.flatMap(({ name, isHidden }) => (isHidden ? [] : name)),
      };
    } catch (error) {
      if (error instanceof TallyError) return undefined;
      throw error;
    }
  }

  /** A write belongs to one tenant. */
  checkMayWrite(action: string): void {
    const list = this.#pinned.find(({ values }) => values.length > 1);
    if (list)
      throw forbidden(
        `${action} needs one ${list.dimension.name}, and this token has several. Use one that has just one.`,
      );
  }

  /** Refuses fields, or columns of a filter, that are `@internal`. */
  checkOpen(names: readonly string[]): void {
    const field = this.#internal.find((each) => names.includes(each.name) || names.includes(measureColumn(each)));
    if (field) throw internalField(field);
  }

  /**
   * Adds the pins to a filter. A filter that matches only other tenants' events is rejected rather than counted as
   * zero, since that zero could end up on their invoice.
   */
  narrow(filter: Filter): Filter {
    if (this.#internal.length > 0) this.checkOpen(conditionsOf(filter).map(({ dimension }) => dimension));
    const rest = this.#pinned.reduce((left, { dimension: { name }, values }) => {
      if (values.length === 1) return assume(left, name, values[0]);
      return values.some((value) => assume(left, name, value) !== false) && left;
    }, filter);
    if (rest === false && filter !== false) throw this.#outside('The filter');
    return allOf([
      rest,
      ...this.#pinned.map(({ dimension: { name, type }, values }) => within(name, setOf(values, type))),
    ]);
  }

  admits(dimension: string, value: Value): boolean {
    return this.#pinned.find((pinned) => pinned.dimension.name === dimension)?.values.includes(value) ?? true;
  }

  /** The pins, as a client would write them in `where`. Only for a token that may write. */
  get where(): object {
    return Object.fromEntries(this.#pinned.map(({ dimension, inputs: [eq] }) => [dimension.name, { eq }]));
  }

  /**
   * Fills in the pinned dimensions that an event omits, and rejects an event that has another value. A value that is not
   * even of its type stays, so that the event is refused or skipped like any other bad one.
   */
  *applyTo(events: readonly EventInput[]): Steps<EventInput[]> {
    const pinned = Object.fromEntries(this.#pinned.map(({ dimension, inputs }) => [dimension.name, inputs[0]]));
    const applied: EventInput[] = [];
    for (const [index, event] of events.entries()) {
      const filled: Record<string, unknown> = { ...event, ...pinned };
      for (const { dimension, values } of this.#pinned) {
        const { name } = dimension;
        if (!Object.hasOwn(event, name) || event[name] === undefined) continue;
        const given = valueIfValid(event[name], dimension);
        if (given === undefined) filled[name] = event[name];
        else if (given !== values[0]) throw this.#outside(`events[${index}].${name}`);
      }
      if (applied.push(filled) % EVENTS_PER_STEP === 0) yield;
    }
    return applied;
  }

  #outside(subject: string): TallyError {
    const pins = this.#pinned.map(({ dimension, inputs }) => describePin(dimension.name, inputs)).join(', ');
    return forbidden(`${subject} is outside this token's pin, ${pins}. Keep within it, or use another token.`);
  }
}
