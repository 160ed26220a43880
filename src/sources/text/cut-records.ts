// Cuts a stream of text into batches of whole records, in bounded memory.

import { type ChunkReader, IDLE } from '../io/chunk-reader.js';
import type { SplitOptions } from '../split.js';
import type { BoundaryFinder } from './boundaries.js';

const PIECE_BYTES_MAX = 256 * 1024;

export interface Cut {
  readonly pieces: readonly Buffer[];
  readonly bytes: number;
  /** If true, this cut is the start of a record that exceeds `recordBytes`, and no more cuts follow. */
  readonly isOverlong?: boolean;
}

class Pieces implements Cut {
  readonly pieces: Buffer[] = [];
  bytes = 0;

  add(piece: Buffer): void {
    this.pieces.push(piece);
    this.bytes += piece.length;
  }
}

export async function* cutRecords(
  reader: ChunkReader,
  finder: BoundaryFinder,
  { limits, splitBytes, flushAfterMs = Infinity }: Pick<SplitOptions, 'limits' | 'splitBytes' | 'flushAfterMs'>,
): AsyncGenerator<Cut> {
  const pieceBytes = Math.max(1, Math.min(Math.floor(splitBytes), PIECE_BYTES_MAX));
  let whole = new Pieces();
  let open = new Pieces();
  let deadlineMs = Infinity;
  const takeWhole = (): Cut => {
    const cut = whole;
    whole = new Pieces();
    deadlineMs = Infinity;
    return cut;
  };
  for (let chunk = await reader.next(); chunk !== undefined; chunk = await reader.next(deadlineMs)) {
    for (let at = 0; chunk !== IDLE && at < chunk.length; ) {
      // End the piece where the open record would reach the limit, so that the limit does not depend on chunk sizes.
      const piece = chunk.subarray(at, at + Math.min(pieceBytes, limits.recordBytes - open.bytes));
      if (piece.length === 0) {
        if (whole.bytes > 0) yield whole;
        return yield { ...open, isOverlong: true };
      }
      at += piece.length;
      const end = finder.scan(piece);
      if (end > 0) {
        if (whole.bytes === 0) deadlineMs = performance.now() + flushAfterMs;
        for (const part of [...open.pieces, piece.subarray(0, end)]) whole.add(part);
        open = new Pieces();
      }
      open.add(piece.subarray(end));
      if (whole.bytes >= splitBytes) yield takeWhole();
    }
    if (chunk === IDLE || performance.now() >= deadlineMs) yield takeWhole();
  }
  for (const part of open.pieces) whole.add(part);
  if (whole.bytes > 0) yield whole;
}
