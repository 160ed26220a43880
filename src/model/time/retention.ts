// Computes the cutoff times that a dataset's retention implies.
import type { Dataset } from '../schema/dataset.js';
import { formatTime, monthOf, monthStartMs, UNIT_MS } from './time.js';

const floorTo = (ms: number, unitMs: number): number => Math.floor(ms / unitMs) * unitMs;

/**
 * The time from which a dataset is complete: no later event has been dropped or will be refused. Undefined if nothing
 * expires. `droppedBeforeMs` comes from the store, and applies even after the retention has been lengthened.
 */
export function completeFromMs(dataset: Dataset, droppedBeforeMs: number | undefined): number | undefined {
  if (dataset.retentionMs === undefined) return droppedBeforeMs;
  const cutoffMs = floorTo(Date.now() - dataset.retentionMs, UNIT_MS[dataset.granularity]);
  return Math.max(cutoffMs, droppedBeforeMs ?? cutoffMs);
}

/**
 * The start of the oldest time chunk that has not wholly expired. If the dataset declares no chunk, or ALL, a unit is
 * chosen from the length of the retention.
 */
export function retentionCutoffMs(
  { granularity, partition: { timeChunk = 'ALL' } }: Dataset,
  retentionMs: number,
): number {
  const days = retentionMs / UNIT_MS.DAY;
  const chunk = timeChunk !== 'ALL' ? timeChunk : days >= 90 ? 'MONTH' : days >= 3 ? 'DAY' : 'HOUR';
  const cutoffMs = Date.now() - retentionMs;
  if (chunk === 'MONTH' || chunk === 'YEAR') return monthStartMs(floorTo(monthOf(cutoffMs), chunk === 'YEAR' ? 12 : 1));
  return floorTo(cutoffMs, Math.max(UNIT_MS[chunk], UNIT_MS[granularity]));
}

export function describeExpiry({ name }: Dataset, fromMs: number): string {
  return `It has already expired: the retention of ${name} keeps events from ${formatTime(fromMs)} on. Leave it out.`;
}
