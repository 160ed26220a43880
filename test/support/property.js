// Runs fast-check properties reproducibly.
import fc from 'fast-check';
import { Random } from '../soak/random.js';

/** Runs a property from a fixed seed. `SEED` picks another, and `RUNS` multiplies the number of cases. */
export function check(property, runs = 100, options = {}) {
  const seed = Number(process.env.SEED ?? 20_240_501);
  return fc.assert(property, { seed, numRuns: Math.ceil(runs * Number(process.env.RUNS ?? 1)), ...options });
}

/** A value for the setting `adjustCost` that ignores half of the estimates, so that any valid plan may be chosen. */
export function swayedCosts(seed) {
  const random = new Random(seed);
  return (cost) => (random.below(2) === 0 ? cost : 10 ** (7 * random.share()));
}
