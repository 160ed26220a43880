// `tallyql compact`: merges small segments, locally or through a server.
import { Command } from 'commander';
import { rootFieldNames } from '../../model/schema/api-names.js';
import { summarise } from '../../query/result/summary.js';
import { badInput, formatCount, quote } from '../../util/errors.js';
import { suggest } from '../../util/suggestion.js';
import { withExample } from '../flags/flags.js';
import { addStoreFlags, type StoreFlags } from '../flags/store-flags.js';
import { interruption } from '../interrupt.js';
import { withStore } from '../open-store.js';
import { dataOf, queryServer, type Remote, remoteOf } from '../remote.js';

interface Compacted {
  readonly name: string;
  readonly total: number;
  readonly segments: readonly unknown[];
}

function report({ name, total, segments }: Compacted): void {
  console.log(`${name} is compacted. Events: ${formatCount(total)}. Segments: ${formatCount(segments.length)}.`);
}

async function compactRemote(remote: Remote, wanted: string | undefined): Promise<void> {
  const { dataset, __schema } = dataOf<{
    dataset: { name: string };
    __schema: { mutationType: { fields: { name: string }[] } };
  }>(await queryServer(remote, '{ dataset { name } __schema { mutationType { fields { name } } } }'));
  const only = wanted && rootFieldNames(wanted, wanted === dataset.name).compact;
  const fields = __schema.mutationType.fields.filter(({ name }) => (only ? name === only : name.startsWith('compact')));
  if (fields.length === 0) {
    const others = __schema.mutationType.fields.flatMap(({ name }) => name.match(/(?<=^compact).+/) ?? []);
    throw badInput(
      `The server has no dataset ${quote(wanted)}. Check --dataset.${suggest(wanted, [dataset.name, ...others])}`,
    );
  }
  for (const { name } of fields) {
    report(
      dataOf<{ done: Compacted }>(
        await queryServer(remote, `mutation { done: ${name} { name total segments { rows } } }`),
      ).done,
    );
  }
}

async function compact(flags: StoreFlags): Promise<void> {
  const remote = remoteOf(flags);
  if (remote) return compactRemote(remote, flags.dataset);
  const stopped = interruption();
  await withStore(flags, { mustExist: true }, async (engine, chosen) => {
    stopped.addEventListener('abort', () => void engine.close());
    for (const dataset of flags.dataset ? [chosen] : engine.datasets) {
      await engine.compact(dataset).catch((error) => Promise.reject(stopped.reason ?? error));
      const summary = summarise(engine.catalog.current, dataset);
      report({ ...summary, segments: summary.segments() });
    }
  });
}

export function compactCommand(): Command {
  const command = addStoreFlags(
    new Command('compact').description('merge small segments, of every dataset unless one is named'),
  );
  return withExample(command, 'tallyql compact --url http://127.0.0.1:4000').action(compact);
}
