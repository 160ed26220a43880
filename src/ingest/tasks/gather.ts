// Tasks that bring rows to scratch: from a file, from stored blocks, or from other scratch.
import type { Dataset } from '../../model/dataset.js';
import { type Scope, scopeTest } from '../../model/filter-rows.js';
import { concatRows } from '../../model/row-joining.js';
import { filterRows, sliceRows, takeRows } from '../../model/row-operations.js';
import { checkEventCount, countEvents, extentOf, type Layout, layoutOf, type Rows } from '../../model/rows.js';
import { samplePositions } from '../../partition/sampling.js';
import { decodeBlock, encodeBlock } from '../../segment/block.js';
import { asBuffer } from '../../segment/table.js';
import { readSplit } from '../../sources/read-split.js';
import type { ParsedSplit, ReadOptions, Split } from '../../sources/split.js';
import { type Fingerprint, fingerprintOf } from '../fingerprint.js';
import { readSpill, type Spill, writeSpills } from '../spill.js';

const SAMPLE_ROWS_MIN = 64;
const ROWS_PER_SAMPLE = 512;

/** Rows that wait to be arranged into segments. */
export interface Batch extends Spill {
  readonly events: number;
  readonly firstTick: number;
  readonly lastTick: number;
  /** A block of rows drawn evenly from it. */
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
  /** That of the first row alone. */
  readonly firstFingerprint: Fingerprint;
}

export async function parse(
  { split, dataset, options }: { split: Split; dataset: Dataset; options: ReadOptions },
  scratchDir: string,
): Promise<ParsedBatch> {
  const { rows, ...parsed } = await readSplit(split, dataset, options);
  const firstFingerprint = fingerprintOf(takeRows(rows, new Uint32Array(Math.min(rows.length, 1))), parsed.eventIds);
  return { ...parsed, batch: toBatch(scratchDir, rows, layoutOf(dataset)), firstFingerprint };
}

/** Spills blocks of layout `from` in layout `to`, without the rows in `except`. */
export function unpack(
  { blocks, from, to, except }: { blocks: readonly Uint8Array[]; from: Layout; to: Layout; except?: Scope },
  scratchDir: string,
): Batch {
  const rows = concatRows(
    blocks.map((block) => decodeBlock(asBuffer(block), from, 'a block that is being rewritten')),
    to,
  );
  const isExcepted = except && scopeTest(rows, except);
  return toBatch(scratchDir, isExcepted ? filterRows(rows, (row) => !isExcepted(row)) : rows, to);
}

export interface Piece {
  readonly batch: Batch;
  readonly fingerprint: Fingerprint;
}

/** Cuts a batch into pieces that end at the rows in `ends`. */
export function divide(
  { batch, ends, eventIds }: { batch: Batch; ends: readonly number[]; eventIds?: readonly (string | null)[] },
  scratchDir: string,
): Piece[] {
  const rows = readSpill(batch);
  return ends.map((end, index) => {
    const piece = sliceRows(rows, ends[index - 1] ?? 0, end);
    return {
      batch: toBatch(scratchDir, piece, batch.layout),
      fingerprint: fingerprintOf(piece, eventIds?.slice(ends[index - 1], end)),
    };
  });
}

export function select({ batch, keeps }: { batch: Batch; keeps: Uint8Array }, scratchDir: string): Batch {
  return toBatch(
    scratchDir,
    filterRows(readSpill(batch), (row) => keeps[row] === 1),
    batch.layout,
  );
}
