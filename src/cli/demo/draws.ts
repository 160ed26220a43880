// Random numbers for the demo, which are the same on every run.
import { mix } from '../../util/random.js';

export class Draws {
  /** How many have been drawn. */
  count = 0;

  /** From 0 up to 1. */
  share(): number {
    return mix(++this.count) / 2 ** 32;
  }

  /** A whole number below `end`, more often a low one. */
  skewed(end: number): number {
    return Math.floor(end * this.share() ** 2);
  }
}
