// tallyql alone, with ten times the usage events: the time of queries, and the memory to load and to serve.
import { startTallyql, throughput } from '../../load-generator.js';
import { figure, MIB, note, table } from '../../measuring.js';
import { storeIn } from '../../sides/library.js';
import { atMost } from '../../targets.js';
import { casesOf, documentOf, QUERIES, queryOf, usageDrawer, variablesOf } from '../../usage/queries.js';
import { casesByRatio, ratiosOf, timeOf, timeQueries } from '../../usage/timing.js';

const CONNECTIONS = 4;

/** A server's peak memory while it answers every case of every query. */
async function servingPeak(folder, quick) {
  const kinds = QUERIES.flatMap(casesOf);
  const draws = kinds.map(usageDrawer);
  let drawn = 0;
  const drawBody = () => {
    const index = drawn++ % kinds.length;
    return { query: documentOf(queryOf(kinds[index])), variables: variablesOf(draws[index]()) };
  };
  const server = await startTallyql(['--data', storeIn(folder)]);
  // One more than a multiple of the cases, so that the connections start at different ones.
  const bodiesEach = 100 * kinds.length + 1;
  await throughput(server.url, drawBody, { connections: CONNECTIONS, seconds: quick ? 2 : 25, bodiesEach });
  const peakBytes = server.peakBytes();
  await server.close();
  return peakBytes;
}

export async function measure({ stores, quick, queries, size: chosen }) {
  const sizes = chosen ?? (quick ? ['0.02M', '0.2M'] : ['2M', '20M']);
  if (sizes.length !== 2) throw new Error('Growth compares two sizes. Give --size twice, the smaller first.');
  const sides = [];
  for (const size of sizes) sides.push({ ...(await stores.start('tallyql', size)), name: size });
  note(`usage log: querying ${sizes.join(' and ')}`);
  const steady = queries.filter(({ isSteady }) => isSteady);
  const times = await timeQueries(sides, steady, { quick, answersDiffer: true });
  for (const side of sides) await side.close();
  const { folder, loadMs, peakBytes } = await stores.loaded('tallyql', sizes[1]);
  return { sizes, times, loadMs, loadingBytes: peakBytes, servingBytes: await servingPeak(folder, quick) };
}

export function targets({ sizes: [small, large], times, loadingBytes, servingBytes }) {
  const what = `One customer's queries and few-valued counts at ${large} over ${small}, worst query`;
  return [
    atMost('usage-growth', what, Math.max(...ratiosOf(times, large, small)), 2),
    atMost('usage-load-memory', `MiB to load ${large}`, loadingBytes / MIB, 1024),
    atMost('usage-serve-memory', `MiB to serve ${large}`, servingBytes / MIB, 1024),
  ];
}

export function report({ sizes: [small, large], times, loadMs, loadingBytes, servingBytes }) {
  const rows = Object.entries(times).map(([name, cases]) => [
    name,
    ...[timeOf(cases, small), timeOf(cases, large), timeOf(cases, large) / timeOf(cases, small)].map(figure),
    casesByRatio(cases, large, small).at(-1),
  ]);
  return `### Ten times the events

${table(['Query', `${small}, ms`, `${large}, ms`, 'Ratio', 'In the worst case'], rows)}

Loading ${large} events took ${figure(loadMs / 1000)} s and peaked at ${figure(loadingBytes / MIB)} MiB. A server that answered all ten queries on them, at
${CONNECTIONS} connections, peaked at ${figure(servingBytes / MIB)} MiB.`;
}
