// Decides whether memory levelled off during a soak run. Cursors retain their versions for ten minutes, and the allocator
// keeps a share of RocksDB's 64 MiB write buffer for each thread that writes. Those shares settle only after the buffer
// has filled and emptied many times, so the first quarter of a run is warm-up. Medians ignore the peaks of single merges.
// They still swing by 10 MiB or more, so the quarters that are compared lie as far apart as they can.
export const MINUTES_MIN = 80;
const MIB_PER_MINUTE_MAX = 0.5;

export const CRITERION = `the median RSS rises by at most ${MIB_PER_MINUTE_MAX} MiB a minute from the second quarter to the last`;

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** `samples` are in MiB, and were taken at even intervals over `minutes`. */
export function judgeMemory(samples, minutes) {
  const quarter = Math.floor(samples.length / 4);
  const [second, last] = [samples.slice(quarter, 2 * quarter), samples.slice(-quarter)].map(median);
  return { second, last, isFlat: last - second <= (MIB_PER_MINUTE_MAX * minutes) / 2 };
}
