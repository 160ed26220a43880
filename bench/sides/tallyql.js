// tallyql on the narrow data and the flights.
import { countArguments } from '../queries.js';
import { openLibrary } from './library.js';

function documentOf({ a, b, m, isText }, kind, moreFields = '') {
  const key = isText ? 'String' : 'Int';
  const types = {
    ...(kind.heat && { [a]: key }),
    ...(kind.b === 'one' && { [b]: key }),
    ...(kind.b === 'range' && { where: 'EventFilter' }),
    ...(kind.days && { timestampFrom: 'Timestamp', timestampTo: 'Timestamp' }),
    ...(kind.unit && { granularity: 'Granularity' }),
    ...(kind.unit === 'MONTH' && { timeZone: 'String' }),
  };
  const declared = Object.entries(types).map(([name, type]) => `$${name}: ${type}`);
  const passed = Object.keys(types).map((name) => `${name}: $${name}`);
  const figure = kind.sums ? `sum { ${m} }` : kind.unit ? 'count' : 'total';
  const fields = kind.b === 'top' ? `groups(by: [${b}], first: 10) { nodes { key { ${b} } count } }` : figure;
  return `query(${declared}) { getCount(${passed}) { ${fields} ${moreFields} } }`;
}

export async function open(dataset, folder, settings = {}) {
  const side = await openLibrary(dataset, folder, settings);
  const ask = async (document, kind, drawn) =>
    (await side.store.query(document, countArguments(dataset, kind, drawn))).getCount;
  return {
    ...side,
    prepare(kind) {
      const document = documentOf(dataset, kind);
      return async (drawn) => {
        const { sum, groups, count, total } = await ask(document, kind, drawn);
        if (groups) return groups.nodes.map((node) => [node.key[dataset.b], node.count]);
        return sum ? Number(sum[dataset.m]) : (count ?? total);
      };
    },
    plan: async (kind, drawn) => (await ask(documentOf(dataset, kind, 'plan { blocksRead }'), kind, drawn)).plan,
  };
}
