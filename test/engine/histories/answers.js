// Reads all that a store holds through GraphQL, and works out the same from a list of events.
// Both give sorted lines, so that a failure shows only the cells that differ.
import { TICKS } from './definition.js';

const FIGURES = {
  sum: (amounts) => amounts.reduce((sum, amount) => sum + amount, 0),
  min: (amounts) => (amounts.length > 0 ? Math.min(...amounts) : null),
  max: (amounts) => (amounts.length > 0 ? Math.max(...amounts) : null),
  avg: (amounts) => (amounts.length > 0 ? FIGURES.sum(amounts) / amounts.length : null),
};

/** All dimensions at once show every stored row. Fewer are answered from indexes. */
const groupingsOf = ({ dimensions }) => [dimensions, ['number', 'text'], [dimensions.at(-1)]];

const line = (by, key, tick, total, figures) =>
  `${by.map((role) => `${role}=${JSON.stringify(key[role])}`).join(' ')} tick ${tick}: ${total} ${JSON.stringify(figures)}`;

export function expectedAnswers(events, definition) {
  const lines = groupingsOf(definition).flatMap((by) =>
    events.map((event) => {
      const cell = events.filter((other) => ['tick', ...by].every((role) => other[role] === event[role]));
      const amountsOf = (role) => cell.map((other) => other[role]).filter((amount) => amount !== null);
      const figures = Object.values(FIGURES).map((figure) => definition.measures.map(amountsOf).map(figure));
      return line(by, event, event.tick, cell.length, figures);
    }),
  );
  return [`total ${events.length}`, ...[...new Set(lines)].sort()];
}

export async function storedAnswers(store, definition) {
  const { names, granularity, measures } = definition;
  const select = (roles) => `{ ${roles.map((role) => `${role}: ${names[role]}`).join(' ')} }`;
  const figureNames = Object.keys(FIGURES);
  const groupings = groupingsOf(definition);
  const groups = groupings.map(
    (by, index) => `by${index}: groups(by: [${by.map((role) => names[role])}], first: 1000) {
      nodes { key ${select(by)} buckets { total ${figureNames.map((name) => `${name} ${select(measures)}`)} } } }`,
  );
  const bounds = `timestampFrom: "${definition.timeOf(0)}", timestampTo: "${definition.timeOf(TICKS)}"`;
  const { all, getCount } = await store.query(
    `{ all: getCount { total } getCount(granularity: ${granularity}, ${bounds}) { ${groups} } }`,
  );
  const lines = groupings.flatMap((by, index) =>
    getCount[`by${index}`].nodes.flatMap(({ key, buckets }) =>
      buckets.flatMap((bucket, tick) => {
        const figures = figureNames.map((name) => Object.values(bucket[name]));
        return bucket.total > 0 ? [line(by, key, tick, bucket.total, figures)] : [];
      }),
    ),
  );
  return [`total ${all.total}`, ...lines.sort()];
}
