// Records name a field as it was first named, so that a rename rewrites nothing and every deployment reads them alike.
// They are translated as they are read and written, and all other code knows only the current names.
import { type Dataset, fieldsOf, storedNameOf } from '../model/schema/dataset.js';
import type { Layout } from '../model/schema/layout.js';

type Rename = (name: string) => string;

const translations = new WeakMap<Dataset, { readonly toStored: Rename; readonly toCurrent: Rename }>();

/** A name that the dataset does not know, of a field that another process has added, stays as it is. */
export function namesIn(dataset: Dataset): { readonly toStored: Rename; readonly toCurrent: Rename } {
  let known = translations.get(dataset);
  if (!known) {
    const stored = new Map(fieldsOf(dataset).map((field) => [field.name, storedNameOf(field)]));
    const current = new Map([...stored].map(([name, storedName]) => [storedName, name]));
    known = { toStored: (name) => stored.get(name) ?? name, toCurrent: (name) => current.get(name) ?? name };
    translations.set(dataset, known);
  }
  return known;
}

/** For `JSON.stringify` and `JSON.parse`: renames the value of a key that holds names of fields, in a run or a layout. */
export function renamedIn(key: string, value: unknown, rename: Rename): unknown {
  if (typeof value === 'string')
    return key === 'name' || key === 'dimension' || key === 'levelsOf' ? rename(value) : value;
  return (key === 'on' || key === 'carries') && Array.isArray(value) ? value.map(rename) : value;
}

/** A stored layout, with the places by which each Decimal must be moved to have the dataset's scale. */
export function withShifts(layout: Layout, dataset: Dataset): Layout {
  const measures = layout.measures.map((stored) => {
    const measure = dataset.measures.find(({ name }) => name === stored.name);
    // Format 1 recorded no scale.
    const shift = measure ? measure.scale - (stored.scale ?? measure.firstScale ?? measure.scale) : 0;
    return shift === 0 ? stored : { ...stored, shift };
  });
  return { ...layout, measures };
}
