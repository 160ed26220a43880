// The ten queries on a store that is several times the size of the cache.
import { figure, MIB, note } from '../../measuring.js';
import { comparedSizes } from '../../usage/stores.js';
import { speedTable, timeQueries } from '../../usage/timing.js';

/** The least that tallyql accepts. */
const MEMORY_MIB = 640;

export async function measure(run) {
  const { stores, quick, queries } = run;
  const size = comparedSizes(run).at(-1);
  const settings = { memoryMb: MEMORY_MIB };
  const sides = [await stores.start('tallyql', size, settings), await stores.start('DuckDB', size, settings)];
  note(`usage log, ${size}: querying with a small cache`);
  const times = await timeQueries(sides, queries, { quick, rounds: 1 });
  const cache = await sides[0].call('cacheMetrics');
  const { diskBytes } = await sides[0].close();
  await sides[1].close();
  return { size, times, cache, diskBytes };
}

export function report({ size, times, cache: { bytes, hits, misses }, diskBytes }) {
  return `### With more data than cache

${size} events, with \`--memory-mb ${MEMORY_MIB}\` and the same \`memory_limit\` for DuckDB. tallyql's store of ${figure(diskBytes / MIB)} MiB is
${figure(diskBytes / bytes)} times the ${figure(bytes / MIB)} MiB that its cache held at the end, and ${figure((100 * misses) / (hits + misses))}% of its reads missed the cache.

${speedTable(times)}`;
}
