// The benchmark side that runs tallyql in process.
import { join } from 'node:path';
import { Engine } from '../../dist/engine/engine.js';
import { parseDefinition } from '../../dist/model/schema/definition.js';
import { readSelection } from '../../dist/query/plan/selection.js';
import { CountResult } from '../../dist/query/result/count-result.js';
import { fileInput } from '../../dist/sources/io/inputs.js';
import { countArguments } from '../queries.js';

export const storeIn = (folder) => join(folder, 'tallyql');

export async function open(dataset, folder, settings = {}) {
  const engine = await Engine.open({
    dataDir: storeIn(folder),
    definitions: { given: parseDefinition(dataset.sdl, 'The benchmark') },
    ...settings,
  });
  const [definition] = engine.datasets;
  const read = async (kind, answer) => {
    if (kind.sums) return answer.sum(definition.measures[0]);
    if (kind.b !== 'top') return kind.unit ? answer.count() : answer.total();
    const { nodes } = await answer.groups({ by: [dataset.b], first: 10 });
    return Promise.all(nodes.map(async (node) => [node.key[0], await node.count()]));
  };
  /** Everything that a resolver does: a session, the arguments' checks, the calendar, the plan and the scan. */
  const ask = async (kind, drawn, use = read) => {
    const session = engine.openSession();
    try {
      const selection = readSelection(definition, countArguments(dataset, kind, drawn), engine.settings.limits);
      return await use(kind, new CountResult(session, selection));
    } finally {
      session.close();
    }
  };
  return {
    engine,
    path: storeIn(folder),
    total: () => ask({}, {}),
    load: async ({ path = dataset.csv, ...options } = {}) =>
      engine.loads.submit(engine.writer(), { inputs: [await fileInput(path)], options }).outcome,
    prepare: (kind) => (drawn) => ask(kind, drawn),
    plan: (kind, drawn) =>
      ask(kind, drawn, async (_kind, answer) => (await Promise.all([read(kind, answer), answer.plan()]))[1]),
    close: () => engine.close(),
  };
}
