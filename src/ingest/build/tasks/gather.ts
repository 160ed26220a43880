// Worker tasks that write batches to scratch files: from an input, from stored blocks, or from other batches.
import type { Removal } from '../../../catalog/dedup/removals.js';
import { concatRows } from '../../../columnar/concat.js';
import { decodeBlock, encodeBlock } from '../../../columnar/encoding/block.js';
import { asBuffer } from '../../../columnar/encoding/bytes.js';
import { decodeStoredRows, type StoredRows } from '../../../columnar/encoding/stored-rows.js';
import { hasId, idAt } from '../../../columnar/id-column.js';
import { anyScopeTest, type Scope } from '../../../columnar/row-filter.js';
import { filterRows, sliceRows, takeRows } from '../../../columnar/row-operations.js';
import { checkEventCount, countEvents, extentOf, type Rows } from '../../../columnar/rows.js';
import type { Dataset } from '../../../model/schema/dataset.js';
import { type Layout, layoutOf } from '../../../model/schema/layout.js';
import { samplePositions } from '../../../partition/quantile-sketch.js';
import { readSplit } from '../../../sources/formats.js';
import type { ParsedSplit, ReadOptions, Split } from '../../../sources/split.js';
import { IDS_ONLY, retireIds } from '../../dedup/retired-ids.js';
import { describeRemoved } from '../../delete/removed-rows.js';
import { readSpill, type Spill, writeSpills } from '../spill.js';

const SAMPLE_ROWS_MIN = 128;
const ROWS_PER_SAMPLE = 512;

/** Spilled rows that have not been partitioned yet. */
export interface Batch extends Spill {
  readonly events: number;
  readonly firstTick: number;
  readonly lastTick: number;
  /** An encoded block with an even sample of the rows, for planning partitions. See `sampleLayout`. */
  readonly sample: Uint8Array;
  readonly firstId: string | null;
  readonly hasAllIds: boolean;
}

export function sampleLayout({ dimensions }: Layout): Layout {
  return { dimensions, measures: [] };
}

function sampleOf(rows: Rows): Rows {
  const length = Math.min(rows.length, Math.max(SAMPLE_ROWS_MIN, Math.ceil(rows.length / ROWS_PER_SAMPLE)));
  return takeRows(rows, samplePositions(rows.length, length));
}

function toBatch(scratchDir: string, rows: Rows, layout: Layout): Batch {
  const { min: firstTick, max: lastTick } = extentOf(rows.ticks);
  const events = checkEventCount(countEvents(rows));
  const [spill] = writeSpills(scratchDir, [rows], layout);
  const ids = rows.length > 0 ? rows.kept?.ids : undefined;
  let rowsWithId = 0;
  while (ids && rowsWithId < rows.length && hasId(ids, rowsWithId)) rowsWithId++;
  return {
    ...spill,
    events,
    firstTick,
    lastTick,
    sample: encodeBlock(sampleOf(rows), sampleLayout(layout)),
    firstId: ids ? idAt(ids, 0) : null,
    hasAllIds: rowsWithId === rows.length,
  };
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

/** Spills blocks that bring their own dictionaries, converting them from layout `from` to `to`. */
export function unpackBlocks(
  { blocks, from, to }: { blocks: readonly Uint8Array[]; from: Layout; to: Layout },
  scratchDir: string,
): Batch {
  const batches = blocks.map((block) => decodeBlock(asBuffer(block), from, 'a block that is being rewritten'));
  return toBatch(scratchDir, concatRows(batches, to), to);
}

interface UnpackInput {
  readonly stored: StoredRows;
  readonly to: Layout;
  readonly tombstones: readonly Scope[];
  readonly except?: Scope;
  /** The ids of dropped events are kept if they arrived after `afterMs`. */
  readonly retire?: { readonly afterMs: number; readonly tickMs: number };
}

export interface Unpacked {
  readonly batch: Batch;
  readonly retiredIds?: Batch;
  /** Describes the events that `except` removed. */
  readonly removal?: Removal;
}

/** Spills a table's rows in layout `to`, without those that the tombstones or `except` remove. */
export function unpack({ stored, to, tombstones, except, retire }: UnpackInput, scratchDir: string): Unpacked {
  const rows = concatRows(decodeStoredRows(stored), to);
  if (!except && tombstones.length === 0) return { batch: toBatch(scratchDir, rows, to) };
  const wasRemoved = anyScopeTest(rows, tombstones);
  const isExcepted = anyScopeTest(rows, except ? [except] : []);
  const isDropped = (row: number): boolean => wasRemoved(row) || isExcepted(row);
  const dropped = retire && filterRows(rows, isDropped).kept;
  return {
    batch: toBatch(
      scratchDir,
      filterRows(rows, (row) => !isDropped(row)),
      to,
    ),
    retiredIds: dropped && toBatch(scratchDir, retireIds(dropped, retire), IDS_ONLY),
    removal:
      except &&
      describeRemoved(
        filterRows(rows, (row) => isExcepted(row) && !wasRemoved(row)),
        except.filter,
      ),
  };
}

/** Cuts a batch into pieces that end at the rows in `ends`. */
export function divide({ batch, ends }: { batch: Batch; ends: readonly number[] }, scratchDir: string): Batch[] {
  const rows = readSpill(batch);
  return ends.map((end, index) => toBatch(scratchDir, sliceRows(rows, ends[index - 1] ?? 0, end), batch.layout));
}
