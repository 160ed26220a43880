import { describe, expect, test } from 'vitest';
import { findExampleEvent } from '../../../src/engine/example-event.js';
import { exampleQueries } from '../../../src/server/graphql/examples.js';
import { lacksBrowser, soon, useBrowser } from '../../support/browser.js';
import { bearer, dataset, post, SECRET, startServer } from '../../support/server.js';

describe.skipIf(lacksBrowser)('in a browser', () => {
  const open = useBrowser();

  test('a query runs with no network', async () => {
    const { store, url } = await startServer();
    await store.ingest(Array(37).fill({ timestamp: 1, userId: 5, serviceId: 8 }));
    const page = await open(url);
    await page.getByText('MultiIndex').first().waitFor();
    await page.locator('.graphiql-execute-button').click();
    await page.getByRole('menuitem', { name: 'MultiIndex', exact: true }).click();
    await soon(() => page.locator('.graphiql-response').innerText()).toMatch(/"count":\s37/);
  });

  test('a token goes under Headers', async () => {
    const { url } = await startServer({ jwtSecret: SECRET });
    const { authorization } = bearer({ scope: 'read' });
    const page = await open(url);
    const editor = page.locator('.graphiql-editor-tool');
    await editor.getByText('Bearer').click();
    await page.keyboard.press('End');
    await page.keyboard.press('ArrowLeft');
    await page.keyboard.insertText(authorization.replace('Bearer ', ''));
    await page.locator('.graphiql-execute-button').click();
    await soon(() => page.locator('.graphiql-response').innerText()).toMatch(/"total":\s0/);
  });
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
