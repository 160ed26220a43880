// Decides whether memory levelled off during a soak run. The first quarter is warm-up: cursors retain their versions
// for ten minutes, and the allocator's free memory settles only after RocksDB's write buffer has filled many times.
// Medians ignore the peaks of single merges but still swing by 10 MiB or more, so distant quarters are compared.
export const MINUTES_MIN = 80;
const MIB_PER_MINUTE_MAX = 0.5;

export const CRITERION = `the median RSS rises by at most ${MIB_PER_MINUTE_MAX} MiB a minute from the second quarter to the last`;

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** `samples` are in MiB, and were taken at even intervals over `minutes`. */
export function judgeMemory(samples, minutes) {
  const quarter = Math.floor(samples.length / 4);
  const [early, late] = [samples.slice(quarter, 2 * quarter), samples.slice(-quarter)].map(median);
  return { early, late, isFlat: late - early <= (MIB_PER_MINUTE_MAX * minutes) / 2 };
}
