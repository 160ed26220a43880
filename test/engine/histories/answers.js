// Reads a store's full contents through GraphQL, and computes the expected contents from a list of events. Both are
// returned as sorted lines, so that a failure shows only the cells that differ.
import { TICKS } from './definition.js';

const AGGREGATES = {
  sum: (amounts) => amounts.reduce((sum, amount) => sum + amount, 0),
  min: (amounts) => (amounts.length > 0 ? Math.min(...amounts) : null),
  max: (amounts) => (amounts.length > 0 ? Math.max(...amounts) : null),
  avg: (amounts) => (amounts.length > 0 ? AGGREGATES.sum(amounts) / amounts.length : null),
};

/** Grouping by all dimensions shows every stored row. The smaller groupings exercise the indexes. */
const groupingsOf = ({ dimensions }) => [dimensions, ['number', 'text'], [dimensions.at(-1)]];

const line = (by, key, tick, total, aggregates) =>
  `${by.map((role) => `${role}=${JSON.stringify(key[role])}`).join(' ')} tick ${tick}: ${total} ${JSON.stringify(aggregates)}`;

export function expectedAnswers(events, definition) {
  const lines = groupingsOf(definition).flatMap((by) =>
    events.map((event) => {
      const cell = events.filter((other) => ['tick', ...by].every((role) => other[role] === event[role]));
      const amountsOf = (role) => cell.map((other) => other[role]).filter((amount) => amount !== null);
      const aggregates = Object.values(AGGREGATES).map((aggregate) =>
        definition.measures.map(amountsOf).map(aggregate),
      );
      return line(by, event, event.tick, cell.length, aggregates);
    }),
  );
  return [`total ${events.length}`, ...[...new Set(lines)].sort()];
}

export async function storedAnswers(store, definition) {
  const { names, granularity, measures } = definition;
  const select = (roles) => `{ ${roles.map((role) => `${role}: ${names[role]}`).join(' ')} }`;
  const aggregateNames = Object.keys(AGGREGATES);
  const groupings = groupingsOf(definition);
  const groups = groupings.map(
    (by, index) => `by${index}: groups(by: [${by.map((role) => names[role])}], first: 1000) {
      nodes { key ${select(by)} buckets { total ${aggregateNames.map((name) => `${name} ${select(measures)}`)} } } }`,
  );
  const bounds = `timestampFrom: "${definition.timeOf(0)}", timestampTo: "${definition.timeOf(TICKS)}"`;
  const { all, getCount } = await store.query(
    `{ all: getCount { total } getCount(granularity: ${granularity}, ${bounds}) { ${groups} } }`,
  );
  const lines = groupings.flatMap((by, index) =>
    getCount[`by${index}`].nodes.flatMap(({ key, buckets }) =>
      buckets.flatMap((bucket, tick) => {
        const aggregates = aggregateNames.map((name) => Object.values(bucket[name]));
        return bucket.total > 0 ? [line(by, key, tick, bucket.total, aggregates)] : [];
      }),
    ),
  );
  return [`total ${all.total}`, ...lines.sort()];
}
