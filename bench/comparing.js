// Asks several sides the same queries, and insists on the same answers.
import { percentiles } from './measuring.js';

let nextSeed = 1;

/**
 * Each side's times for one kind of query. The sides take turns, in `rounds`, so that a machine whose speed drifts
 * slows them alike. The first side is the one that the others are checked against.
 */
export async function timeKind(sides, kind, { rounds = 1, ...options }) {
  const timesMs = new Map(sides.map(({ name }) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    const seed = nextSeed++;
    let expected;
    for (const side of sides) {
      const { timesMs: taken, digests } = await side.call('ask', { kind, seed, ...options });
      expected ??= digests;
      const wrong = digests.findIndex((digest, index) => index < expected.length && digest !== expected[index]);
      if (wrong >= 0 && !options.answersDiffer)
        throw new Error(`${side.name} and ${sides[0].name} differ on query ${wrong} of "${kind.name}", seed ${seed}.`);
      timesMs.set(side.name, timesMs.get(side.name).concat(taken));
    }
  }
  return Object.fromEntries([...timesMs].map(([name, taken]) => [name, percentiles(taken)]));
}

export const warmUp = (quick) => ({ budgetMs: quick ? 150 : 600, countMin: 1, countMax: 20_000 });
export const warm = (quick) => ({ budgetMs: quick ? 60 : 400, countMin: 2, countMax: 500, rounds: quick ? 2 : 3 });
