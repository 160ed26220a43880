// `tallyql print-schema`: prints the generated GraphQL schema.
import { Command } from 'commander';
import { buildClientSchema, type GraphQLSchema, getIntrospectionQuery, printSchema } from 'graphql';
import { hasStore } from '../../engine/data-folder.js';
import { defaultDataset } from '../../model/schema/definition.js';
import { withExample } from '../flags/flags.js';
import { addStoreFlags, type StoreFlags } from '../flags/store-flags.js';
import { readDefinitions, withStore } from '../open-store.js';
import { dataOf, queryServer, remoteOf } from '../remote.js';

async function findApi(flags: StoreFlags): Promise<GraphQLSchema> {
  const remote = remoteOf(flags);
  if (remote) return buildClientSchema(dataOf(await queryServer(remote, getIntrospectionQuery())));
  const { buildApi } = await import('../../server/graphql/schema/api.js');
  if (flags.store || hasStore(flags.data))
    return withStore(flags, { mustExist: true, isPreview: true }, async (engine) => buildApi(engine.datasets));
  return buildApi(flags.schema ? await readDefinitions(flags.schema) : [defaultDataset()]);
}

export function printSchemaCommand(): Command {
  const command = addStoreFlags(new Command('print-schema').description('print the generated GraphQL API'));
  return withExample(command, 'tallyql print-schema > api.graphql').action(async (flags) =>
    console.log(printSchema(await findApi(flags))),
  );
}
