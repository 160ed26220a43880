// Decides whether memory stayed flat during a soak run. Cursors retain their versions for ten minutes, and under the
// mixed load RocksDB's 64 MiB write buffer fills and empties about as often. So the first third of a run is warm-up,
// and each other third must span a full cycle. Medians ignore the peaks of single merges.
export const MINUTES_MIN = 30;
const GROWTH_MAX = 0.05;

export const CRITERION = `the median RSS of the last third is at most ${100 * GROWTH_MAX}% above that of the middle third`;

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** `samples` were taken at even intervals. */
export function judgeMemory(samples) {
  const third = Math.floor(samples.length / 3);
  const [middle, last] = [samples.slice(-2 * third, -third), samples.slice(-third)].map(median);
  return { middle, last, isFlat: last <= (1 + GROWTH_MAX) * middle };
}
