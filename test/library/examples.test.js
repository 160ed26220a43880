import { expect, test } from 'vitest';
import { blocksOf, linkPackages, printed, startScript } from '../support/docs.js';
import { bearer, SECRET } from '../support/server.js';
import { scratchFolder } from '../support/store.js';

const [counting, ...mounting] = blocksOf('library', 'js');

const SEND_REQUESTS = `
  await new Promise((listening) => server.once('listening', listening));
  const origin = 'http://127.0.0.1:' + server.address().port;
  const headers = { 'content-type': 'application/json', authorization: process.env.AUTHORIZATION };
  const body = '{ "query": "{ getCount { total } }" }';
  console.log(await (await fetch(origin + '/counts/graphql', { method: 'POST', headers, body })).text());
  console.log(await (await fetch(origin + '/other')).text());
  await store.close();
  server.close();`;

const PRINT_SIDE_EFFECTS = `
  const signals = ['SIGINT', 'SIGTERM', 'uncaughtException', 'unhandledRejection'];
  console.log(signals.filter((name) => process.listenerCount(name) > 0), process.env.NODE_ENV);`;

test('the examples of docs/library.md do what it says, leave the process as it was, and let it exit', async () => {
  const env = { TALLYQL_JWT_SECRET: SECRET, AUTHORIZATION: bearer({ scope: 'read' }).authorization };
  const run = (source) => startScript(linkPackages(scratchFolder(), 'express'), source, env).ended;
  const sources = [
    counting + PRINT_SIDE_EFFECTS,
    ...mounting.map((source) => source.replace('3000', '0') + SEND_REQUESTS),
  ];
  const mounted = printed('{"data":{"getCount":{"total":0}}}\nThe rest of your app\n');
  expect(await Promise.all(sources.map(run))).toEqual([
    printed(`${blocksOf('library', 'text')[0]}[] undefined\n`),
    mounted,
    mounted,
  ]);
});
