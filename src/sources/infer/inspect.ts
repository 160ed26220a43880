// Infers a definition from an input, or checks whether the input fits a dataset. A stream can be read only once, so
// both functions return an input to use in place of the one passed in.

import type { Dataset } from '../../model/schema/dataset.js';
import { withErrorPrefix } from '../../util/errors.js';
import { unusedColumns, wantedAmong } from '../columns/columns.js';
import type { Input } from '../split.js';
import { inferDefinition } from './infer-definition.js';
import { type InputSample, type SampleOptions, sampleInput } from './sample-input.js';

function columnsOf({ columns, unsupported }: InputSample): string[] {
  return [...columns, ...(unsupported?.keys() ?? [])];
}

/** Infers a definition, of a type named `Event`, from the input's first records. */
export async function inspectInput(
  input: Input,
  options: SampleOptions,
): Promise<{ sdl: string; columns: string[]; records: string | undefined; input: Input }> {
  const { sample, input: replay } = await sampleInput(input, options);
  return {
    sdl: withErrorPrefix(input.name, () => inferDefinition(sample, input.folders)),
    columns: columnsOf(sample),
    records: sample.records,
    input: replay,
  };
}

/** Whether every column of the input matches a field of the dataset. Values are not checked. */
export async function fitsDataset(
  input: Input,
  dataset: Dataset,
  options: SampleOptions,
): Promise<{ fits: boolean; isEmpty: boolean; input: Input }> {
  const { sample, input: replay } = await sampleInput(input, options, dataset);
  const columns = columnsOf(sample);
  const folderKeys = input.folders?.map(([key]) => key) ?? [];
  const wanted = wantedAmong(dataset, columns);
  return {
    fits: unusedColumns(wanted, columns).length + unusedColumns(wanted, folderKeys).length === 0,
    isEmpty: sample.rows.length === 0 && !sample.firstFault && !sample.declared,
    input: replay,
  };
}
