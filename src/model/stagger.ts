const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** A share from 0 up to 1. However many successive numbers are given, their shares are evenly spread. */
export function staggered(number: number, start = 0): number {
  return (start + number * GOLDEN_RATIO) % 1;
}
