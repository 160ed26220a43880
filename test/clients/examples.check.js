import { once } from 'node:events';
import { expect, test } from 'vitest';
import { blocksOf, linkPackages, printed, startScript } from '../support/docs.js';
import { bearer, SECRET, startServer } from '../support/server.js';
import { scratchFolder } from '../support/store.js';

const [urql, sse] = blocksOf('clients', 'js');

function start(source, url, scope) {
  const env = { API_URL: url, API_TOKEN: bearer({ scope }).authorization.split(' ')[1] };
  return startScript(linkPackages(scratchFolder(), '@urql', 'graphql-sse'), source, env);
}

test.each([
  ['with', SECRET],
  ['without', undefined],
])('%s a secret, graphql-sse hears of what urql writes and reads back', async (_name, jwtSecret) => {
  const { url } = await startServer({ jwtSecret });
  const watching = start(sse, url, 'read');
  await Promise.race([once(watching.child.stdout, 'data'), watching.ended]);
  expect(await start(urql, url, 'read write').ended).toEqual(printed('1\n'));
  expect(await watching.ended).toEqual(printed('0\n1\n'));
});

test('urql is given the code of a refusal', async () => {
  const { url } = await startServer({ jwtSecret: SECRET.toUpperCase() });
  expect(await start(urql, url, 'read').ended).toEqual(printed('UNAUTHENTICATED\n'));
});
