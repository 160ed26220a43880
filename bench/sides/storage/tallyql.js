// tallyql on the storage log. An answer is a row for each customer: its latest level and its megabyte-hours.
import { MONTH } from '../../storage/log.js';
import { openLibrary } from '../library.js';

const RANGE = `timestampFrom: "${new Date(MONTH.fromMs).toISOString()}", timestampTo: "${new Date(MONTH.toMs).toISOString()}"`;
const FIGURES = 'latest { megabytes } integral(unit: HOUR) { megabytes }';
const ONE = `query ($customer: ID, $volume: String) { getCount(customer: $customer, volume: $volume, ${RANGE}) { ${FIGURES} } }`;
const PAGE = `query ($after: String) { getCount(${RANGE}) {
  groups(by: [customer], orderBy: KEY_ASC, first: 10000, after: $after) {
    nodes { key { customer } ${FIGURES} }
    pageInfo { hasNextPage endCursor }
  }
} }`;

async function everyCustomer(store) {
  const nodes = [];
  for (let pageInfo = { hasNextPage: true }; pageInfo.hasNextPage; ) {
    const { groups } = (await store.query(PAGE, { after: pageInfo.endCursor })).getCount;
    nodes.push(...groups.nodes);
    ({ pageInfo } = groups);
  }
  return nodes;
}

export async function open(dataset, folder, settings) {
  const side = await openLibrary(dataset, folder, settings);
  const one = async (key) => [{ key, ...(await side.store.query(ONE, key)).getCount }];
  return {
    ...side,
    prepare: ({ keys }) => (keys.length > 0 ? one : () => everyCustomer(side.store)),
    comparable: (nodes) =>
      nodes.map(({ key, latest, integral }) => [key.customer, latest.megabytes, integral.megabytes]),
  };
}
