// Draws filters, ranges and questions about the events that a store holds, and asks them through GraphQL.
import { times } from '../../support/store.js';
import { amountOf, DAY_MS, DIMENSIONS, HOUR_MS, MEASURES } from './events.js';

const calendar = (args, sizeMs, offsetMs = 0) => ({ args, sizeMs, offsetMs });
/** These zones have no summer time. Their days begin inside an hour or a day of UTC, which is what rollups hold. */
const CALENDARS = [
  calendar('granularity: DAY', DAY_MS),
  calendar('granularity: DAY', DAY_MS),
  calendar('granularity: DAY, timeZone: "Asia/Tokyo"', DAY_MS, 9 * HOUR_MS),
  calendar('granularity: DAY, timeZone: "Asia/Kolkata"', DAY_MS, 5.5 * HOUR_MS),
  calendar('granularity: HOUR, step: 6', 6 * HOUR_MS),
  calendar('granularity: HOUR', HOUR_MS),
];
const FEW_VALUED = ['model', 'region', 'status'];
const ORDERS = ['TOTAL', 'TOTAL', 'KEY', 'KEY', 'KEY', 'SUM_cost', 'SUM_credits', 'SUM_share'];

/** From 1 to `most` of the items, in any order. */
export function someOf(random, items, most) {
  return [...new Set(times(1 + random.below(most), () => random.pick(items)))];
}

/** On the id or a measure. */
function drawEventCondition({ random, oracle, source }, name) {
  const stored = () => (random.pick(oracle.events) ?? source.event())[name];
  if (name === 'id') {
    const id = () => (random.below(6) > 0 ? stored() : random.pick(oracle.storedIds)) ?? 'unknown';
    return { id: random.below(2) === 0 ? { eq: id() } : { in: times(random.pick([2, 5, 90]), id) } };
  }
  const operand = () => amountOf(name, stored() ?? 1n);
  const operator = random.pick(['eq', 'in', 'gt', 'gte', 'lt', 'lte', 'isNull']);
  const operands = { in: () => times(3, operand), isNull: () => random.below(2) === 0 };
  return { [name]: { [operator]: (operands[operator] ?? operand)() } };
}

/** The fields for a filter that may also look at single events. */
export function drawFields({ random, hasIds }) {
  return hasIds
    ? random.pick([['id'], ['id', 'model'], [...DIMENSIONS, ...Object.keys(MEASURES)], DIMENSIONS])
    : DIMENSIONS;
}

/** Its operands are mostly values that are stored, and sometimes ones that lie just beside those. */
function drawCondition({ random, oracle, source }, name) {
  const stored = () => (random.pick(oracle.events) ?? source.event())[name];
  const operand = () => {
    const value = stored() ?? (name === 'status' ? 200 : 'm');
    if (random.below(6) > 0) return value;
    return name === 'status' ? value + 1 : random.pick([value.slice(0, -1), `${value}0`]);
  };
  const comparison = random.pick([
    () => ({ eq: stored() }),
    () => ({ eq: stored() }),
    () => ({ eq: operand() }),
    () => ({ in: times(random.pick([2, 3, 40]), operand) }),
    () => ({ isNull: random.below(2) === 0 }),
    () => ({ [random.pick(['gt', 'gte', 'lt', 'lte'])]: operand() }),
    () => ({ gte: operand(), lt: operand() }),
    () => (name === 'status' ? { gt: 200 } : { startsWith: operand().slice(0, 1 + random.below(7)) }),
  ]);
  return { [name]: comparison() };
}

export function drawFilter(world, dimensions = DIMENSIONS, depth = 2) {
  const { random } = world;
  const part = () => drawFilter(world, dimensions, depth - 1);
  const kind = depth === 0 ? 'condition' : random.pick(['condition', 'condition', 'condition', 'and', 'or', 'not']);
  if (kind !== 'condition') return { [kind]: kind === 'not' ? part() : [part(), part()] };
  const name = random.pick(dimensions);
  return (DIMENSIONS.includes(name) ? drawCondition : drawEventCondition)(world, name);
}

/** Its ends lie on days, on hours, anywhere, or at and just after a stored event. */
export function drawRange({ random, oracle, source, tickMs }) {
  const instant = () => {
    const timeMs = random.pick(oracle.events)?.timeMs ?? source.instant();
    const unitMs = random.pick([DAY_MS, HOUR_MS, tickMs, tickMs]);
    return (Math.floor(timeMs / unitMs) + random.below(2)) * unitMs;
  };
  const [fromMs, toMs] = [instant(), instant()].sort((a, b) => a - b);
  return { fromMs, toMs: toMs > fromMs ? toMs : fromMs + HOUR_MS };
}

export function drawQuestion(world) {
  const { random } = world;
  // Only a question about a few dimensions can be answered by a rollup or a declared index.
  const dimensions = random.pick([DIMENSIONS, FEW_VALUED, someOf(random, FEW_VALUED, 2), ...world.indexes.slice(0, 1)]);
  const { fromMs, toMs } = drawRange(world);
  const fields = {
    sum: Object.keys(MEASURES),
    min: Object.keys(MEASURES),
    max: Object.keys(MEASURES),
    avg: ['inputTokens', 'outputTokens', 'latency', 'share'],
    distinct: dimensions,
  };
  return {
    where: random.below(4) > 0 ? drawFilter(world, dimensions) : undefined,
    fromMs: random.below(3) > 0 ? fromMs : undefined,
    toMs: random.below(3) > 0 ? toMs : undefined,
    calendar: random.pick(CALENDARS),
    aggregates: Object.fromEntries(
      someOf(random, Object.keys(fields), 5).map((kind) => [kind, someOf(random, fields[kind], 3)]),
    ),
    by: someOf(random, dimensions, 3),
    orderBy: `${random.pick(ORDERS)}_${random.pick(['ASC', 'DESC'])}`,
    first: random.pick([2, 7, 40, 150]),
  };
}

/** Adds a running sum, a quantile and conditions on groups. */
export function withFigures({ random, oracle, source, hasIds }, question) {
  const measure = () => random.pick(Object.keys(MEASURES));
  const operator = () => random.pick(['gte', 'gt', 'lt', 'lte', 'eq']);
  const sumCondition = (name) => ({
    [name]: { [operator()]: amountOf(name, (random.pick(oracle.events) ?? source.event())[name] ?? 0n) },
  });
  const [total, sum] = [{ [operator()]: random.pick([1, 2, 30]) }, sumCondition(measure())];
  return {
    ...question,
    aggregates: { ...question.aggregates, ...(hasIds && { quantile: [...new Set([measure(), measure()])] }) },
    percent: random.pick([0, 7, 50, 95, 100]),
    runningSum: measure(),
    having: random.pick([undefined, { total }, { sum }, { total, sum }]),
  };
}

export function scopeVariables({ where, fromMs, toMs }) {
  const [from, to] = [fromMs, toMs].map((timeMs) => (timeMs === undefined ? timeMs : new Date(timeMs).toISOString()));
  return { where, from, to };
}

export async function getCount(store, question, selection) {
  const query = `query ($where: EventFilter, $from: Timestamp, $to: Timestamp, $asOf: String) {
    getCount(asOf: $asOf, where: $where, timestampFrom: $from, timestampTo: $to, ${question.calendar.args}) { ${selection} } }`;
  return (await store.query(query, { ...scopeVariables(question), asOf: question.asOf })).getCount;
}

function cellOf({ aggregates, percent }) {
  const field = (kind) => (kind === 'quantile' ? `quantile(q: ${percent / 100})` : kind);
  return `total ${Object.entries(aggregates).map(([kind, names]) => `${field(kind)} { ${names} }`)}`;
}

export const literalOf = (value) => JSON.stringify(value ?? null).replace(/"(\w+)":/g, '$1:');

export function askAnswer(store, question) {
  const cumulative = question.runningSum ? `cumulative { total sum { ${question.runningSum} } }` : '';
  return getCount(store, question, `${cellOf(question)} buckets { start ${cellOf(question)} ${cumulative} }`);
}

export async function askPages(store, question, pagesMax) {
  const { by, orderBy, first } = question;
  const pages = [];
  for (let after = null; pages.length < pagesMax && pages.at(-1)?.hasNextPage !== false; ) {
    const selection = `groups(by: [${by}], having: ${literalOf(question.having)}, orderBy: ${orderBy}, first: ${first}, after: ${JSON.stringify(after)}) {
      otherTotal nodes { key { ${by} } count ${cellOf(question)} } pageInfo { hasNextPage endCursor } }`;
    const { pageInfo, ...page } = (await getCount(store, question, selection)).groups;
    pages.push({ ...page, hasNextPage: pageInfo.hasNextPage });
    after = pageInfo.endCursor;
  }
  return pages;
}

/** The events of the first pages, and whether more follow. */
export async function askEvents(store, question, newestFirst, pagesMax) {
  const events = [];
  let pageInfo = { hasNextPage: true, endCursor: null };
  for (let page = 0; page < pagesMax && pageInfo.hasNextPage; page++) {
    const selection = `events(first: ${question.first}, newestFirst: ${newestFirst}, after: ${JSON.stringify(pageInfo.endCursor)}) {
      nodes { timestamp id ${DIMENSIONS} ${Object.keys(MEASURES)} } pageInfo { hasNextPage endCursor } }`;
    const answer = (await getCount(store, question, selection)).events;
    events.push(...answer.nodes);
    ({ pageInfo } = answer);
  }
  return { events, hasMore: pageInfo.hasNextPage };
}
