// Random ids, and a low-discrepancy sequence.
import { randomBytes } from 'node:crypto';

/** Sixteen hexadecimal digits. */
export function randomId(): string {
  return randomBytes(8).toString('hex');
}

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** Term `number` of the golden-ratio sequence. Any number of consecutive terms spread evenly over [0, 1). */
export function lowDiscrepancy(number: number, start = 0): number {
  return (start + number * GOLDEN_RATIO) % 1;
}
