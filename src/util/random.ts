// Random ids, a low-discrepancy sequence, and a bit mixer.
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

/** Spreads each bit of a 32-bit integer over all the bits of the result (MurmurHash3's finaliser). */
export function mix(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}
