// Maps times to the numbers of their time chunks.
import { allocate } from '../columnar/arena.js';
import { monthOf, type TimeChunk, UNIT_MS } from '../model/time/time.js';

/** Chunks follow the calendar in UTC, and are numbered from the one that begins 1970. */
export function chunkOf(ms: number, timeChunk: TimeChunk): number {
  if (timeChunk === 'ALL') return 0;
  if (timeChunk === 'MONTH') return monthOf(ms);
  return Math.floor(timeChunk === 'YEAR' ? monthOf(ms) / 12 : ms / UNIT_MS[timeChunk]);
}

const MEMO_SLOTS = 4096;

export function chunkColumn(ticks: Float64Array, tickMs: number, timeChunk: TimeChunk): Float64Array {
  const chunks = allocate(Float64Array, ticks.length);
  if (timeChunk === 'ALL') return chunks.fill(0);
  // Results are memoised by day (or hour), since computing a month is slow and many rows share a day.
  const unitMs = timeChunk === 'HOUR' ? UNIT_MS.HOUR : UNIT_MS.DAY;
  const memoUnits = new Float64Array(MEMO_SLOTS).fill(Number.NaN);
  const memoChunks = new Float64Array(MEMO_SLOTS);
  for (let row = 0; row < ticks.length; row++) {
    const unit = Math.floor((ticks[row] * tickMs) / unitMs);
    const slot = unit & (MEMO_SLOTS - 1);
    if (memoUnits[slot] !== unit) {
      memoUnits[slot] = unit;
      memoChunks[slot] = chunkOf(unit * unitMs, timeChunk);
    }
    chunks[row] = memoChunks[slot];
  }
  return chunks;
}
