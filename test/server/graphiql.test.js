import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { exampleQueries, findExampleEvent } from '../../src/server/examples.js';
import { dataset, post, startServer } from '../support/server.js';

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);

test.skipIf(!executablePath && !process.env.CI)('a browser runs a query with no network', async () => {
  expect(executablePath, 'chromium on PATH').toBeDefined();
  const { store, origin } = await startServer();
  await store.ingest(Array(37).fill({ timestamp: 1, userId: 5, serviceId: 8 }));
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const outside = [];
  await page.route(
    (url) => url.protocol.startsWith('http') && url.hostname !== '127.0.0.1',
    (route) => {
      outside.push(route.request().url());
      return route.abort();
    },
  );
  await page.goto(origin);
  await page.getByText('MultiIndex').first().waitFor();
  await page.locator('.graphiql-execute-button').click();
  await page.getByRole('menuitem', { name: 'MultiIndex', exact: true }).click();
  await expect.poll(() => page.locator('.graphiql-response').innerText(), { timeout: 15_000 }).toMatch(/"count":\s37/);
  expect(outside).toEqual([]);
});

test.each([
  [undefined, { timestamp: '9999-12-31', userId: 1 }],
  [dataset('', '@dataset(granularity: DAY)'), { timestamp: -5 }],
  [
    dataset('id: Int! @eventId a: String! b: Long c: Boolean p: Decimal! @measure(scale: 2)'),
    { timestamp: 1, id: 1, a: '</script>"', b: '9007199254740993', c: true, p: 1 },
  ],
])('each opening operation finds something in %s', async (sdl, event) => {
  const { store, url } = await startServer({ sdl });
  await store.ingest([event]);
  const query = exampleQueries(store.engine.dataset(), await findExampleEvent(store.engine));
  const run = async (operationName) => (await (await post(url, { query, operationName })).json()).data;
  for (const name of ['MultiIndex', 'Range', 'IndexWithRange', 'MultiIndexWithRange']) {
    expect([(await run(name)).getCount.count].flat()[0]).toBe(1);
  }
  expect(await run('Ingest')).toEqual({ ingest: { accepted: 1 } });
});
