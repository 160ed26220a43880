// Gives the text that holds an input's records, which for wrapped JSON is only a part of it.
import type { Dataset } from '../../model/schema/dataset.js';
import type { Sample } from '../cells/cells.js';
import { candidatesFor, wantedAmong } from '../columns/columns.js';
import type { Content } from '../io/content.js';
import { findWrappedList, type Likeness, unwrapped, type WrapperOptions } from '../json/wrappers.js';
import type { Input } from '../split.js';

type TextOptions = Omit<WrapperOptions, 'name' | 'isInferring' | 'likenessOf'>;

function likenessTo(dataset: Dataset, { columns }: Sample): Likeness {
  const [time, ...others] = candidatesFor(wantedAmong(dataset, columns), columns).map(({ length }) => length > 0);
  return time ? 'time' : others.includes(true) ? 'fields' : 'none';
}

/** `judge` tells an event from a wrapper: a dataset does by its fields. `records` is the path of the list, if there is one. */
export async function openText(
  { name }: Input,
  content: Content,
  options: TextOptions,
  judge: Dataset | WrapperOptions['likenessOf'],
): Promise<Content & { readonly records?: string }> {
  const isInferring = typeof judge === 'function';
  const likenessOf = isInferring ? judge : (sample: Sample) => likenessTo(judge, sample);
  const wrapper = { ...options, name, isInferring, likenessOf };
  const records = await findWrappedList(content.reader, wrapper);
  if (records === undefined) return content;
  return { ...content, reader: unwrapped(content.reader, records, wrapper), path: undefined, records };
}
