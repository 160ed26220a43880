// The levels of gauges by brute force, and the questions about them.
import { expect } from 'vitest';
import { amountOf, GAUGES, HOUR_MS, MEASURES } from './events.js';
import { bucketEdges, groupsBy, isInScope, rankGroups } from './oracle.js';
import { drawFilter, drawQuestion, getCount, literalOf, someOf, withFigures } from './questions.js';

/** The highest value at each tick of each series, in time order. */
function readingsOf(events, name, tickMs) {
  const withValues = events.filter((event) => event[name] !== null);
  return groupsBy(withValues, GAUGES[name]).map((series) => {
    const highest = new Map();
    for (const event of series) {
      const timeMs = Math.floor(event.timeMs / tickMs) * tickMs;
      if (!(highest.get(timeMs) >= event[name])) highest.set(timeMs, event[name]);
    }
    return { event: series[0], readings: [...highest].sort(([a], [b]) => a - b) };
  });
}

/** Call it before the events older than `beforeMs` are removed, and give the oracle the result afterwards. */
export function levelsBefore({ oracle, tickMs }, beforeMs) {
  const expiring = [...oracle.events, ...oracle.levels].filter(({ timeMs }) => timeMs < beforeMs);
  const noValues = Object.fromEntries(Object.keys(MEASURES).map((name) => [name, null]));
  return Object.keys(GAUGES).flatMap((name) =>
    readingsOf(expiring, name, tickMs).map(({ event, readings }) => {
      const [timeMs, level] = readings.at(-1);
      const key = Object.fromEntries(GAUGES[name].map((dimension) => [dimension, event[dimension]]));
      return { ...noValues, ...key, key, timeMs, [name]: level };
    }),
  );
}

function figuresOf(series, name, fromMs, toMs, hasIntegral) {
  let [latest, area] = [null, 0n];
  for (const { readings } of series) {
    const level = readings.findLast(([timeMs]) => timeMs < toMs)?.[1];
    if (level !== undefined) latest = (latest ?? 0n) + level;
    for (const [index, [timeMs, units]] of hasIntegral ? readings.entries() : [])
      area += units * BigInt(Math.max(0, Math.min(readings[index + 1]?.[0] ?? toMs, toMs) - Math.max(timeMs, fromMs)));
  }
  const hours = Number(area) / MEASURES[name].unit / HOUR_MS;
  const integral = expect.closeTo(hours, 14 - Math.log10(Math.abs(hours) + 1));
  return { latest: { [name]: amountOf(name, latest) }, ...(hasIntegral && { integral: { [name]: integral } }) };
}

/** Asks about one gauge, for all its matching series and for two pages of their groups. */
export async function expectLevels(world, asOf) {
  const { random, oracle, store, tickMs, coverage } = world;
  const name = random.pick(Object.keys(GAUGES));
  const per = GAUGES[name];
  const stored = random.pick(oracle.events) ?? {};
  const oneSeries = { and: per.map((dimension) => ({ [dimension]: { eq: stored[dimension] ?? null } })) };
  const where = per.length > 0 ? random.pick([undefined, drawFilter(world, per), oneSeries]) : undefined;
  const question = { ...withFigures(world, drawQuestion(world)), where, asOf, by: someOf(random, per, 2) };
  const { fromMs = -Infinity, toMs = Infinity, by, first, orderBy, having } = question;
  const hasIntegral = Number.isFinite(toMs - fromMs) && random.below(3) > 0;
  const figures = `latest { ${name} } ${hasIntegral ? `integral(unit: HOUR) { ${name} }` : ''}`;
  const selection = `total ${figures} buckets { ${figures} }`;

  const inRange = new Set(oracle.events.filter((event) => isInScope(event, question)));
  const reaching = [...oracle.events, ...oracle.levels].filter(
    (event) => inRange.has(event) || (event[name] !== null && isInScope(event, { where, toMs })),
  );
  if (reaching.some(({ key }) => key)) coverage.note('a level that retention kept');
  if (!asOf && world.runs.forGauge(name, (hasIntegral ? fromMs : toMs) / tickMs).all.some(({ covers }) => covers))
    coverage.note('a summary of levels');
  const edges = bucketEdges([...inRange], question);
  const rowOf = (events) => {
    const series = readingsOf(events, name, tickMs);
    return {
      total: events.filter((event) => inRange.has(event)).length,
      ...figuresOf(series, name, fromMs, toMs, hasIntegral),
      buckets: edges.slice(1).map((endMs, index) => figuresOf(series, name, edges[index], endMs, hasIntegral)),
    };
  };
  const asked = `${name} of ${JSON.stringify(question)}`;
  expect(await getCount(store, question, selection), asked).toEqual(rowOf(reaching));
  if (per.length === 0) return;

  const groups = rankGroups(reaching, question, (event) => inRange.has(event));
  const size = Math.min(first, 7);
  for (let page = 0, after = null; page < 2; page++) {
    const field = `groups(by: [${by}], having: ${literalOf(having)}, orderBy: ${orderBy}, first: ${size}, after: ${JSON.stringify(after)})`;
    const answer = await getCount(
      store,
      question,
      `${field} { nodes { key { ${by} } ${selection} } pageInfo { endCursor } }`,
    );
    expect(answer.groups.nodes, asked).toEqual(
      groups.slice(page * size, (page + 1) * size).map((group) => ({
        key: Object.fromEntries(by.map((dimension) => [dimension, group[0][dimension]])),
        ...rowOf(group),
      })),
    );
    after = answer.groups.pageInfo.endCursor;
    if (after === null) break;
  }
}
