// Reads one split of text.
import { open } from 'node:fs/promises';
import { allocateBytes } from '../../columnar/arena.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { badInput } from '../../util/errors.js';
import { Collector } from '../columns/collector.js';
import { unreadable } from '../errors.js';
import type { ParsedSplit, ReadOptions } from '../split.js';
import { countLineEnds } from './boundaries.js';
import type { TextSplit } from './split-text.js';
import { TEXT_FORMATS } from './text-formats.js';

/** Caps preallocation, since blank lines can make the line count far exceed the rows. Columns grow if needed. */
const EXPECTED_CELLS_MAX = 4_000_000;
const ESTIMATE_BYTES = 65_536;

async function bytesOf({ text, name }: TextSplit): Promise<Buffer> {
  if (text instanceof Uint8Array) return Buffer.from(text.buffer, text.byteOffset, text.length);
  const file = await open(text.path).catch((error) => Promise.reject(unreadable(error, name)));
  try {
    const bytes = allocateBytes(text.bytes);
    for (let at = 0; at < bytes.length; ) {
      const { bytesRead } = await file.read(bytes, at, bytes.length - at, text.start + at);
      if (bytesRead === 0) throw badInput(`${name}: The file shrank while it was read. Load it once it is complete.`);
      at += bytesRead;
    }
    return bytes;
  } finally {
    await file.close();
  }
}

export async function readText(split: TextSplit, dataset: Dataset, options: ReadOptions): Promise<ParsedSplit> {
  const { form } = split;
  const bytes = await bytesOf(split);
  const start = bytes.toString('latin1', 0, ESTIMATE_BYTES);
  const likelyLines = Math.ceil((1.05 * (countLineEnds(start) + 1) * bytes.length) / (start.length + 1));
  const cellsPerRow = 2 + dataset.dimensions.length + 2 * dataset.measures.length;
  const expectedRows = Math.min(likelyLines, Math.ceil(EXPECTED_CELLS_MAX / cellsPerRow));
  const collector = new Collector(dataset, options, expectedRows, split.folders);
  const { positions, columns } = TEXT_FORMATS[form.format].read(bytes, form, split, collector);
  return { ...collector.finish(positions), columns };
}
