// Finds the changes to a definition that are incompatible with stored events.
import { isDeepStrictEqual } from 'node:util';
import { type Dataset, type Field, fieldsOf, gaugesOf } from './dataset.js';

function describeField(dataset: Dataset, field: Field): string {
  const type = `${field.type}${field.required ? '!' : ''}`;
  if (dataset.eventId?.field === field)
    return `an event id of type ${type}, kept for ${dataset.eventId.windowMs / 1000} s`;
  if (!(dataset.measures as readonly Field[]).includes(field)) return type;
  return `a measure of type ${type}${field.type === 'Decimal' ? ` with scale ${field.scale}` : ''}`;
}

function fieldChanges(before: Dataset, after: Dataset): string[] {
  const changes: string[] = [];
  const added = new Map(fieldsOf(after).map((field) => [field.name, field]));
  for (const field of fieldsOf(before)) {
    const changed = added.get(field.name);
    added.delete(field.name);
    const [was, is] = [describeField(before, field), changed ? describeField(after, changed) : 'missing'];
    if (was !== is) changes.push(`${field.name} was ${was} and is now ${is}`);
    else if (!isDeepStrictEqual(field.source, changed?.source))
      changes.push(`the @source of ${field.name} has changed`);
  }
  for (const field of added.values()) {
    if (field === after.eventId?.field) changes.push(`the event id ${field.name} is new`);
    else if (field.required && (after.dimensions as readonly Field[]).includes(field)) {
      changes.push(`the new dimension ${field.name} is not nullable`);
    }
  }
  return changes;
}

/** Describes each change that is not allowed once a dataset has events. */
export function forbiddenChanges(before: Dataset, after: Dataset): string[] {
  const changes = fieldChanges(before, after);
  // Retention keeps a gauge's levels by its series, so they could not be read in any other way.
  for (const { name, per } of gaugesOf(before)) {
    const changed = after.measures.find((measure) => measure.name === name);
    if (changed && !isDeepStrictEqual(per.toSorted(), changed.per?.toSorted()))
      changes.push(
        `${name} was @gauge(per: ${JSON.stringify(per)}) and ${changed.per ? 'now has another per' : 'is now no gauge'}`,
      );
  }
  for (const setting of ['granularity', 'timeUnit'] as const) {
    if (before[setting] !== after[setting])
      changes.push(`${setting} was ${before[setting]} and is now ${after[setting]}`);
  }
  if (!isDeepStrictEqual(before.partition, after.partition)) changes.push('@partition has changed');
  // An index on each dimension by itself is the default of format 1, which another index has always been free to replace.
  const hadDefaults = isDeepStrictEqual(
    before.indexes,
    before.dimensions.map(({ name }) => [name]),
  );
  for (const on of hadDefaults ? [] : before.indexes) {
    if (!after.indexes.some((kept) => isDeepStrictEqual(kept, on)))
      changes.push(`the index on ${on.join(', ')} is missing`);
  }
  return changes;
}
