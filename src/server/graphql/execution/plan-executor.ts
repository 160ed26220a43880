// Executes a planned operation with the schema's own resolvers. It makes a promise only where a resolver returns one,
// or where the request must let others run.
import { type ExecutionResult, GraphQLError, type GraphQLLeafType, locatedError } from 'graphql';
import { andThen, type PromiseOrValue } from '../../../util/promise-or-value.js';
import type { Remedy, TimeSlicer } from '../../../util/scheduling/time-slicer.js';
import type { Context } from '../context.js';
import { JsonText } from './json-text.js';
import { type ListBuilder, ListOfText, ListOfValues } from './list-builders.js';
import type { OperationPlan, PlannedField } from './operation-plan.js';

const FIELDS_PER_CLOCK_CHECK = 512;
/** What a field takes in a result that is not text. */
const FIELD_BYTES = 48;
/** A failed scan fails a nullable field in every bucket. Past this many errors, the whole request fails. */
const ERRORS_MAX = 1000;
/** So few counts are left for one call of `JSON.stringify` at the end. */
const PLAIN_COUNTS_MAX = 4096;

type Path = { readonly parent: Path; readonly key: string | number } | undefined;
type Data = Record<string, unknown>;
type Items = RelativeIndexable<unknown> & { readonly length: number };

const selectLess: Remedy = () => 'Select fewer fields, buckets or groups';

function unexpectedNull({ info }: PlannedField): Error {
  return new Error(`Cannot return null for non-nullable field ${info.parentType.name}.${info.fieldName}.`);
}

function serialize(type: GraphQLLeafType, value: unknown): unknown {
  try {
    return type.serialize(value);
  } catch (error) {
    // A value that does not fit its type is our bug, and a `GraphQLError` would be shown as the client's mistake.
    throw new Error((error as Error).message);
  }
}

/** An alias may be `__proto__`, which is an ordinary key only in an object without a prototype. */
function newData(fields: readonly PlannedField[]): Data {
  return fields.length > 0 && fields[0].isBesideProtoKey ? Object.create(null) : {};
}

class PlanExecutor {
  readonly #context: Context;
  readonly #timeSlicer: TimeSlicer;
  readonly #asText: boolean;
  /** A mutation has no deadline, since it may have taken effect. */
  readonly #remedy: Remedy | undefined;
  readonly #errors: GraphQLError[] = [];
  #fatalError: GraphQLError | undefined;
  #fieldsSinceCheck = 0;
  #counts = 0;
  #textsMade = 0;

  constructor(context: Context, asText: boolean, isMutation: boolean) {
    this.#context = context;
    this.#timeSlicer = context.operation.access.timeSlicer;
    this.#asText = asText;
    this.#remedy = isMutation ? undefined : selectLess;
  }

  async run({ isMutation, fields }: OperationPlan, root: unknown): Promise<ExecutionResult<unknown>> {
    const errors = this.#errors;
    try {
      let data: object = await (isMutation ? this.#serially(fields) : this.#root(fields, root));
      if (this.#textsMade > 0) {
        const text = this.#newText();
        await this.#timeSlicer.run(text.writeObject(data), this.#remedy);
        data = text;
      }
      return errors.length > 0 ? { errors, data } : { data };
    } catch (error) {
      return {
        errors: [...errors, error instanceof GraphQLError ? error : locatedError(error, undefined)],
        data: null,
      };
    }
  }

  async #serially(fields: readonly PlannedField[]): Promise<Data> {
    const data = newData(fields);
    for (const field of fields) data[field.key] = await this.#field(field, undefined, undefined);
    return data;
  }

  /** Each root field reads a filter and builds a series, so others may run between two of them. */
  #root(fields: readonly PlannedField[], source: unknown): PromiseOrValue<Data> {
    return fields.length === 1 && !this.#timeSlicer.shouldYield
      ? this.#object(fields, source, undefined)
      : this.#rootInTurns(fields, source);
  }

  async #rootInTurns(fields: readonly PlannedField[], source: unknown): Promise<Data> {
    const data = newData(fields);
    const pending: Promise<void>[] = [];
    for (const field of fields) {
      if (this.#timeSlicer.shouldYield) await this.#timeSlicer.yield(pending.length > 0 ? this.#remedy : undefined);
      if (this.#fatalError) throw this.#fatalError;
      const value = this.#field(field, source, undefined);
      data[field.key] = value;
      if (!(value instanceof Promise)) continue;
      pending.push(assignLater(data, field.key, value));
      pending[pending.length - 1].catch(() => undefined);
    }
    return afterAll(pending, data);
  }

  /** Starts all fields before it waits for any, so that their jobs share a scan. */
  #object(fields: readonly PlannedField[], source: unknown, path: Path): PromiseOrValue<Data> {
    const data = newData(fields);
    let pending: Promise<void>[] | undefined;
    this.#fieldsSinceCheck += fields.length;
    try {
      for (const field of fields) {
        const value = this.#field(field, source, path);
        data[field.key] = value;
        if (typeof value !== 'object' || !(value instanceof Promise)) continue;
        pending ??= [];
        pending.push(assignLater(data, field.key, value));
      }
    } catch (error) {
      // The fields that have started still need a handler for their failures.
      if (pending) Promise.all(pending).catch(() => undefined);
      throw error;
    }
    return pending ? afterAll(pending, data) : data;
  }

  #field(field: PlannedField, source: unknown, parent: Path): unknown {
    try {
      const resolved = field.resolve(source, field.args, this.#context, field.info);
      if (field.leafType && typeof resolved !== 'object' && resolved !== undefined)
        return serialize(field.leafType, resolved);
      const path = { parent, key: field.key };
      const value =
        resolved instanceof Promise ? this.#valueLater(field, resolved, path) : this.#value(field, resolved, path);
      return value instanceof Promise ? this.#failLater(field, value, path) : value;
    } catch (error) {
      return this.#fail(field, error, { parent, key: field.key });
    }
  }

  // A closure makes V8 allocate its variables on every call of the enclosing function, so these stand apart.
  #valueLater(field: PlannedField, resolved: Promise<unknown>, path: Path): Promise<unknown> {
    return resolved.then((ready) => this.#value(field, ready, path));
  }

  #failLater(field: PlannedField, value: Promise<unknown>, path: Path): Promise<unknown> {
    return value.catch((error) => this.#fail(field, error, path));
  }

  /** An error makes the nearest nullable field null. */
  #fail(field: PlannedField, error: unknown, path: Path): null {
    if (field.isRequired || this.#errors.length >= ERRORS_MAX) throw this.#locateFatal(error, field, path);
    this.#errors.push(locate(error, field, path));
    return null;
  }

  /** Locating an error reads the query's text, so of those that fail the whole request, only the first is located. */
  #locateFatal(error: unknown, field: PlannedField, path: Path): GraphQLError {
    if (field.isUnderNullable && this.#errors.length < ERRORS_MAX) return locate(error, field, path);
    this.#fatalError ??= locate(error, field, path);
    return this.#fatalError;
  }

  #value(field: PlannedField, resolved: unknown, path: Path): unknown {
    if (resolved === null || resolved === undefined) {
      if (field.isRequired) throw unexpectedNull(field);
      return null;
    }
    if (resolved instanceof Float64Array) return this.#countList(field, resolved);
    if (!field.isList) return this.#item(field, resolved, path);
    const items = resolved as Items;
    const fields = field.fieldsPerItem * items.length;
    if (!field.isIntrospection) this.#context.operation.budget.chargeFields(fields);
    if (!this.#asText) this.#timeSlicer.memory.add(FIELD_BYTES * fields);
    return this.#list(
      field,
      items,
      this.#asText ? new ListOfText(this.#newText(), field.fieldsPerItem) : new ListOfValues(),
      path,
    );
  }

  #item(field: PlannedField, item: unknown, path: Path): unknown {
    if (item === null || item === undefined) {
      if (field.hasNullableItems) return null;
      throw unexpectedNull(field);
    }
    if (field.leafType) return serialize(field.leafType, item);
    return this.#object(field.isUnion ? subfieldsFor(field, item) : field.subfields, item, path);
  }

  #countList(field: PlannedField, counts: Float64Array): unknown {
    const turn = this.#pause();
    if (turn) return turn.then(() => this.#countList(field, counts));
    const list = serialize(field.leafType as GraphQLLeafType, counts);
    this.#counts += counts.length;
    this.#fieldsSinceCheck += counts.length >> 2;
    if (this.#counts <= PLAIN_COUNTS_MAX) return list;
    if (this.#asText) return this.#newText().append(JSON.stringify(list));
    this.#timeSlicer.memory.add(counts.byteLength);
    return list;
  }

  /**
   * Completes the items that `done` lacks, each after the one before. The first starts the scans that all of them
   * share, so once it is complete the others need no promises.
   */
  #list(field: PlannedField, items: Items, done: ListBuilder, parent: Path): unknown {
    const resume = (): unknown => this.#list(field, items, done, parent);
    const fail = (error: unknown): never => {
      const path = { parent, key: done.length };
      throw field.isRequired ? this.#locateFatal(error, field, path) : locate(error, field, path);
    };
    while (done.length < items.length) {
      const turn = this.#pause();
      if (turn) return turn.then(resume);
      const textsBefore = this.#textsMade;
      let value: unknown;
      try {
        value = this.#item(field, items.at(done.length), { parent, key: done.length });
      } catch (error) {
        fail(error);
      }
      if (value instanceof Promise) return value.then((ready) => andThen(done.add(ready, true), resume), fail);
      done.add(value, this.#textsMade > textsBefore);
    }
    return done.finish();
  }

  /** If it gives a promise, the request's turn is over, and the caller must wait. */
  #pause(): Promise<void> | undefined {
    if (this.#fatalError) throw this.#fatalError;
    if (this.#fieldsSinceCheck < FIELDS_PER_CLOCK_CHECK) return undefined;
    if (this.#timeSlicer.shouldYield) return this.#timeSlicer.yield(this.#remedy);
    this.#fieldsSinceCheck = 0;
    return undefined;
  }

  #newText(): JsonText {
    this.#textsMade++;
    return new JsonText(this.#chargeText);
  }

  readonly #chargeText = (bytes: number): void => {
    this.#context.operation.budget.chargeText(bytes);
    this.#timeSlicer.memory.add(bytes);
  };
}

function subfieldsFor({ subfields }: PlannedField, { __typename }: { __typename?: string }): PlannedField[] {
  return subfields.filter(({ info }) => info.parentType.name === __typename);
}

function locate(error: unknown, { info }: PlannedField, path: Path): GraphQLError {
  const keys: (string | number)[] = [];
  for (let step = path; step; step = step.parent) keys.unshift(step.key);
  return locatedError(error, info.fieldNodes, keys);
}

function assignLater(data: Data, key: string, value: Promise<unknown>): Promise<void> {
  return value.then((ready) => {
    data[key] = ready;
  });
}

function afterAll(pending: readonly Promise<void>[], data: Data): Promise<Data> {
  return (pending.length === 1 ? pending[0] : Promise.all(pending)).then(() => data);
}

/** With `asText`, the result's `data` is a `JsonText` unless it is small. */
export function executePlan(
  plan: OperationPlan,
  context: Context,
  root?: unknown,
  asText = false,
): Promise<ExecutionResult> {
  return new PlanExecutor(context, asText, plan.isMutation).run(plan, root) as Promise<ExecutionResult>;
}
