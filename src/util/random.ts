// Random ids, and numbers that spread evenly.
import { randomBytes } from 'node:crypto';

/** Sixteen hexadecimal digits. */
export function randomId(): string {
  return randomBytes(8).toString('hex');
}

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** A share from 0 up to 1. However many successive numbers are given, their shares are evenly spread. */
export function lowDiscrepancy(number: number, start = 0): number {
  return (start + number * GOLDEN_RATIO) % 1;
}
