// Draws filters, ranges and questions about the events that a store holds, and asks them through GraphQL.
import { times } from '../../support/store.js';
import { DAY_MS, DIMENSIONS, HOUR_MS, MEASURES } from './events.js';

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
  if (kind === 'condition') return drawCondition(world, random.pick(dimensions));
  return { [kind]: kind === 'not' ? part() : [part(), part()] };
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

export function scopeVariables({ where, fromMs, toMs }) {
  const [from, to] = [fromMs, toMs].map((timeMs) => (timeMs === undefined ? timeMs : new Date(timeMs).toISOString()));
  return { where, from, to };
}

async function getCount(store, question, selection) {
  const query = `query ($where: EventFilter, $from: Timestamp, $to: Timestamp) {
    getCount(where: $where, timestampFrom: $from, timestampTo: $to, ${question.calendar.args}) { ${selection} } }`;
  return (await store.query(query, scopeVariables(question))).getCount;
}

const cellOf = ({ aggregates }) => `total ${Object.entries(aggregates).map(([kind, names]) => `${kind} { ${names} }`)}`;

export function askAnswer(store, question) {
  return getCount(store, question, `${cellOf(question)} buckets { start ${cellOf(question)} }`);
}

export async function askPages(store, question, pagesMax) {
  const { by, orderBy, first } = question;
  const pages = [];
  for (let after = null; pages.length < pagesMax && pages.at(-1)?.hasNextPage !== false; ) {
    const selection = `groups(by: [${by}], orderBy: ${orderBy}, first: ${first}, after: ${JSON.stringify(after)}) {
      otherTotal nodes { key { ${by} } count ${cellOf(question)} } pageInfo { hasNextPage endCursor } }`;
    const { pageInfo, ...page } = (await getCount(store, question, selection)).groups;
    pages.push({ ...page, hasNextPage: pageInfo.hasNextPage });
    after = pageInfo.endCursor;
  }
  return pages;
}
