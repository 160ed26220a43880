// Runs fast-check properties reproducibly.
import fc from 'fast-check';

/** Runs a property from a fixed seed. `SEED` picks another, and `RUNS` multiplies the number of cases. */
export function check(property, runs = 100, options = {}) {
  const seed = Number(process.env.SEED ?? 20_240_501);
  return fc.assert(property, { seed, numRuns: Math.ceil(runs * Number(process.env.RUNS ?? 1)), ...options });
}
