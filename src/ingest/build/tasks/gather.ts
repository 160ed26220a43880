// Worker tasks that write batches to scratch files: from an input, from stored blocks, or from other batches.
import type { Removal } from '../../../catalog/dedup/removals.js';
import { concatRows } from '../../../columnar/concat.js';
import { decodeBlock, encodeBlock } from '../../../columnar/encoding/block.js';
import { asBuffer } from '../../../columnar/encoding/table.js';
import { type Scope, scopeTest } from '../../../columnar/row-filter.js';
import { filterRows, sliceRows, takeRows } from '../../../columnar/row-operations.js';
import { checkEventCount, countEvents, extentOf, type Rows } from '../../../columnar/rows.js';
import type { Dataset } from '../../../model/schema/dataset.js';
import { type Layout, layoutOf } from '../../../model/schema/layout.js';
import { samplePositions } from '../../../partition/quantile-sketch.js';
import { readSplit } from '../../../sources/formats.js';
import type { ParsedSplit, ReadOptions, Split } from '../../../sources/split.js';
import { describeRemoved } from '../../delete/removed-rows.js';
import { readSpill, type Spill, writeSpills } from '../spill.js';

const SAMPLE_ROWS_MIN = 64;
const ROWS_PER_SAMPLE = 512;

/** Spilled rows that have not been partitioned yet. */
export interface Batch extends Spill {
  readonly events: number;
  readonly firstTick: number;
  readonly lastTick: number;
  /** An encoded block with an even sample of the rows, for planning partitions. */
  readonly sample: Uint8Array;
}

function sampleOf(rows: Rows): Rows {
  const length = Math.min(rows.length, Math.max(SAMPLE_ROWS_MIN, Math.ceil(rows.length / ROWS_PER_SAMPLE)));
  return takeRows(rows, samplePositions(rows.length, length));
}

function toBatch(scratchDir: string, rows: Rows, layout: Layout): Batch {
  const { min: firstTick, max: lastTick } = extentOf(rows.ticks);
  const events = checkEventCount(countEvents(rows));
  const [spill] = writeSpills(scratchDir, [rows], layout);
  return { ...spill, events, firstTick, lastTick, sample: encodeBlock(sampleOf(rows), layout) };
}

export interface ParsedBatch extends Omit<ParsedSplit, 'rows'> {
  readonly batch: Batch;
}

export async function parse(
  { split, dataset, options }: { split: Split; dataset: Dataset; options: ReadOptions },
  scratchDir: string,
): Promise<ParsedBatch> {
  const { rows, ...parsed } = await readSplit(split, dataset, options);
  return { ...parsed, batch: toBatch(scratchDir, rows, layoutOf(dataset)) };
}

/** Converts blocks from layout `from` to `to`. Rows in `except` are dropped, and described in `removal`. */
export function unpack(
  { blocks, from, to, except }: { blocks: readonly Uint8Array[]; from: Layout; to: Layout; except?: Scope },
  scratchDir: string,
): Batch & { readonly removal?: Removal } {
  const rows = concatRows(
    blocks.map((block) => decodeBlock(asBuffer(block), from, 'a block that is being rewritten')),
    to,
  );
  if (!except) return toBatch(scratchDir, rows, to);
  const isExcepted = scopeTest(rows, except);
  const kept = filterRows(rows, (row) => !isExcepted(row));
  return { ...toBatch(scratchDir, kept, to), removal: describeRemoved(filterRows(rows, isExcepted), except.filter) };
}

/** Cuts a batch into pieces that end at the rows in `ends`. */
export function divide({ batch, ends }: { batch: Batch; ends: readonly number[] }, scratchDir: string): Batch[] {
  const rows = readSpill(batch);
  return ends.map((end, index) => toBatch(scratchDir, sliceRows(rows, ends[index - 1] ?? 0, end), batch.layout));
}

export function select({ batch, keeps }: { batch: Batch; keeps: Uint8Array }, scratchDir: string): Batch {
  return toBatch(
    scratchDir,
    filterRows(readSpill(batch), (row) => keeps[row] === 1),
    batch.layout,
  );
}
