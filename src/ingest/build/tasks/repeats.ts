// Worker tasks that find the event ids which a load has more than once. The ids are shuffled by their hash, so that
// each task holds a bounded share of them, however large the load is.
import { allocate } from '../../../columnar/arena.js';
import { concatStrings, gatherStrings } from '../../../columnar/byte-strings.js';
import { hasId, type IdColumn } from '../../../columnar/id-column.js';
import { hashIds, IdTable } from '../../../columnar/id-table.js';
import { openSpill, readScratchParts, type ScratchPart, type Spill, writeScratchParts } from '../spill.js';

const idsOf = (batches: readonly Spill[]): IdColumn =>
  concatStrings(batches.map((batch) => openSpill(batch).decodeIds()));

/** One share's ids among some batches, with their positions among those batches' rows. */
interface Share extends IdColumn {
  readonly rows: Uint32Array;
}

/** The rows that have an id, ordered by share and then by position, and where each share begins. */
function orderByShare(ids: IdColumn, shares: number): { rows: Uint32Array; starts: Uint32Array } {
  const { high } = hashIds(ids);
  const starts = new Uint32Array(shares + 1);
  for (let row = 0; row < high.length; row++) if (hasId(ids, row)) starts[(high[row] % shares) + 1]++;
  for (let share = 0; share < shares; share++) starts[share + 1] += starts[share];
  const next = starts.slice();
  const rows = allocate(Uint32Array, starts[shares]);
  for (let row = 0; row < high.length; row++) if (hasId(ids, row)) rows[next[high[row] % shares]++] = row;
  return { rows, starts };
}

/** Gives one part for each share. */
export function shuffleIds(
  { batches, shares }: { batches: readonly Spill[]; shares: number },
  scratchDir: string,
): ScratchPart[] {
  const ids = idsOf(batches);
  const { rows, starts } = orderByShare(ids, shares);
  const parts = Array.from({ length: shares }, (_, share): Share => {
    const some = rows.subarray(starts[share], starts[share + 1]);
    return { ...gatherStrings(ids, some), rows: some };
  });
  return writeScratchParts(scratchDir, parts);
}

/** `parts` are one share of consecutive groups of batches. For each, it gives the rows whose id came earlier too. */
export function findRepeats({ parts }: { parts: readonly ScratchPart[] }): Uint32Array[] {
  const shares = readScratchParts<Share>(parts);
  const { isRepeat } = new IdTable(hashIds(concatStrings(shares)));
  let end = 0;
  return shares.map(({ rows }) => {
    const start = end;
    end += rows.length;
    return rows.filter((_, index) => isRepeat[start + index] === 1);
  });
}

/** Copied, because what a task allocates is reused once it ends. */
export function readIds({ batches }: { batches: readonly Spill[] }): IdColumn {
  const { bytes, offsets } = idsOf(batches);
  return { bytes: new Uint8Array(bytes), offsets: new Uint32Array(offsets) };
}
