// Applies a changed definition to a dataset that has events. The result has every field that the store has, at its widest
// type, so that no process drops or rounds what another has written.
import { isDeepStrictEqual } from 'node:util';
import { suggest } from '../../util/suggestion.js';
import {
  allNamesOf,
  type Dataset,
  type Dimension,
  type Field,
  type FieldRole,
  fieldsOf,
  type Measure,
  roleOf,
  storedNameOf,
  withFields,
} from './dataset.js';

export interface Redefinition {
  readonly dataset: Dataset;
  /** Each names a difference that could lose or reinterpret events, and its remedy. */
  readonly refusals: readonly string[];
}

const NEW_DATASET = 'Undo that, or define a dataset with another name for the events from now on.';

function describe(role: FieldRole, field: Field): string {
  const type = `${field.type}${field.required ? '!' : ''}`;
  if (role === 'eventId') return `an event id of type ${type}`;
  return role === 'measure' ? `a measure of type ${type}` : type;
}

const isInteger = ({ type }: Field): boolean => type === 'Int' || type === 'Long';
const knownAs = (field: Field, names: readonly string[]): boolean =>
  allNamesOf(field).some((name) => names.includes(name));

/** The stored field under its new declaration. */
function merged(stored: Measure, given: Measure): Measure {
  const type = stored.type === 'Long' ? stored.type : given.type;
  const scale = Math.max(stored.scale, given.scale);
  const otherNames = [...new Set([...allNamesOf(stored), ...allNamesOf(given)])].filter((name) => name !== given.name);
  const firstScale = stored.firstScale ?? stored.scale;
  return {
    ...given,
    type,
    scale,
    ...(otherNames.length > 0 && { otherNames }),
    ...(storedNameOf(stored) !== given.name && { storedName: storedNameOf(stored) }),
    ...(firstScale !== scale && { firstScale }),
    ...(type === 'Long' && (stored.wasInt || stored.type === 'Int') && { wasInt: true }),
    ...((type !== given.type || scale !== given.scale) && { declared: { type: given.type, scale: given.scale } }),
  };
}

class Redefiner {
  readonly refusals: string[] = [];
  readonly #before: Dataset;
  readonly #after: Dataset;
  /** By stored field. */
  readonly #givenOf = new Map<Field, Field>();

  constructor(before: Dataset, after: Dataset) {
    this.#before = before;
    this.#after = after;
  }

  apply(): Dataset {
    const [before, after] = [this.#before, this.#after];
    const storedOf = new Map(fieldsOf(after).map((given) => [given, this.#match(given)]));
    const fields = fieldsOf(after).map((given) => {
      const stored = storedOf.get(given);
      return { role: roleOf(after, given), field: stored ? this.#changed(stored, given) : given };
    });
    for (const stored of fieldsOf(before).filter((field) => !this.#givenOf.has(field)))
      if (this.#mayBeLeftOut(stored)) fields.push({ role: roleOf(before, stored), field: this.#hidden(stored) });
    for (const setting of ['granularity', 'timeUnit'] as const)
      if (before[setting] !== after[setting])
        this.refusals.push(`${setting} was ${before[setting]} and is now ${after[setting]}. ${NEW_DATASET}`);
    const { on } = before.partition;
    if (!isDeepStrictEqual({ ...before.partition, ...(on && { on: this.#renamed(on) }) }, after.partition))
      this.refusals.push('@partition has changed. Undo that, and give tallyql load the flags of the same names.');
    return withFields(after, fields);
  }

  #match(given: Field): Field | undefined {
    const [stored, second] = fieldsOf(this.#before).filter((field) => knownAs(field, allNamesOf(given)));
    const earlier = stored && this.#givenOf.get(stored);
    if (second)
      this.refusals.push(
        `${given.name} would stand for both ${stored.name} and ${second.name}, which each have values. Give it a name that no field has had.`,
      );
    else if (earlier)
      this.refusals.push(
        `${earlier.name} and ${given.name} would be one field, since a former name keeps its meaning. Give the new one a name that no field has had.`,
      );
    if (stored) this.#givenOf.set(stored, given);
    else this.#checkNew(given);
    return stored;
  }

  #checkNew(given: Field): void {
    const role = roleOf(this.#after, given);
    const [former] = given.otherNames ?? [];
    const names = fieldsOf(this.#before).map(({ name }) => name);
    if (former !== undefined)
      this.refusals.push(
        `${given.name} is renamed from ${former}, which the store does not have. Correct the name, or drop @renamedFrom.${suggest(former, names)}`,
      );
    else if (role === 'eventId' && !this.#before.eventId)
      this.refusals.push(`the event id ${given.name} is new, and earlier events have none. ${NEW_DATASET}`);
    else if (role === 'dimension' && given.required)
      this.refusals.push(`the new dimension ${given.name} is not nullable, and earlier events lack it. Drop its "!".`);
  }

  #changed(stored: Field, given: Field): Field {
    const [was, is] = [roleOf(this.#before, stored), roleOf(this.#after, given)];
    const keepsType = stored.type === given.type || (isInteger(stored) && isInteger(given));
    const another = was === 'time' || was === 'eventId' ? NEW_DATASET : 'Undo that, and add a field with a new name.';
    if (was !== is || !keepsType || (stored.required !== given.required && !(stored.isHidden && is === 'measure')))
      this.refusals.push(`${stored.name} was ${describe(was, stored)} and is now ${describe(is, given)}. ${another}`);
    const field = merged(stored as Measure, given as Measure);
    const sourceOf = ({ source: { column, ...rest } }: Field) =>
      column === undefined || knownAs(field, [column]) ? rest : { column, ...rest };
    if (!isDeepStrictEqual(sourceOf(stored), sourceOf(given)))
      this.refusals.push(`the @source of ${given.name} has changed. Undo that, and convert the new files instead.`);
    // Retention keeps a gauge's levels by its series, so they could not be read in any other way.
    const per = (stored as Measure).per && this.#renamed((stored as Measure).per as string[]);
    if (per && field.per && !isDeepStrictEqual(per.toSorted(), field.per.toSorted()))
      this.refusals.push(`${stored.name} was @gauge(per: ${JSON.stringify(per)}) and now has another per. ${another}`);
    return per && !field.per ? ({ ...field, per } as Measure) : field;
  }

  #mayBeLeftOut(stored: Field): boolean {
    const role = roleOf(this.#before, stored);
    if (role === 'measure' || (role === 'dimension' && !stored.required)) return true;
    this.refusals.push(
      `${stored.name} was ${describe(role, stored)} and is now missing. Put it back, or if it has a new name, add @renamedFrom(name: "${stored.name}") to that.`,
    );
    return false;
  }

  #hidden({ entity, declared, ...stored }: Dimension | Measure | Field): Field {
    const { per } = stored as Measure;
    return { ...stored, required: false, isHidden: true, ...(per && { per: this.#renamed(per) }) };
  }

  #renamed(dimensions: readonly string[]): string[] {
    return dimensions.map((name) => [...this.#givenOf].find(([stored]) => stored.name === name)?.[1].name ?? name);
  }
}

export function redefine(before: Dataset, after: Dataset): Redefinition {
  const redefiner = new Redefiner(before, after);
  return { dataset: redefiner.apply(), refusals: redefiner.refusals };
}

/** What a process must know of a dataset to rewrite or drop its events. Names and indexes are not part of it. */
export function storageOf(dataset: Dataset): unknown {
  const fields = [...dataset.dimensions, ...dataset.measures].map((field) => {
    const { type, scale, per } = field as Measure;
    return JSON.stringify([storedNameOf(field), type, scale, per?.length]);
  });
  return [dataset.name, dataset.retentionMs, dataset.eventId?.windowMs, fields.sort()];
}
