// The ready-made GraphQL peer, over the tables that the PostgreSQL side loaded.
import { createRequire } from 'node:module';
import { urlIn } from './postgres.js';

const require = createRequire(import.meta.url);

export function open(_dataset, folder) {
  const handler = require('postgraphile').postgraphile({ connectionString: urlIn(folder), max: 4 }, 'api', {
    appendPlugins: [require('postgraphile-plugin-connection-filter'), require('@graphile/pg-aggregates').default],
    disableQueryLog: true,
  });
  return { handler, close: () => undefined };
}
