import { randomBytes } from 'node:crypto';

/** Sixteen hexadecimal digits. */
export function randomId(): string {
  return randomBytes(8).toString('hex');
}
