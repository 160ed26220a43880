import { describe, expect, test } from 'vitest';
import { findExampleEvent } from '../../src/engine/example-event.js';
import { readBundledSchema } from '../../src/model/schema/definition-fields.js';
import { exampleQueries } from '../../src/server/graphql/examples.js';
import { bearer, dataset, post, SECRET, startServer } from '../support/server.js';
import { lacksBrowser, soon, useBrowser } from './chromium.js';
import { startProxy } from './page.js';

const editorOf = (page) => page.locator('.graphiql-query-editor .view-lines');
const shown = (page) => soon(async () => (await editorOf(page).innerText()).replaceAll('\u00a0', ' '));
const response = (page) => soon(() => page.locator('.graphiql-response').innerText());
const tabsOf = (page) => page.locator('.graphiql-tab-button').allInnerTexts();

async function run(page, name) {
  await page.locator('.graphiql-execute-button').click();
  if (name) await page.getByRole('menuitem', { name, exact: true }).click();
}

/** Replaces the editor's text, and waits until GraphiQL has saved it. */
async function type(page, text) {
  await editorOf(page).click();
  await page.keyboard.press('Control+A');
  await page.evaluate((pasted) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', pasted);
    document.activeElement.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
  }, text);
  await soon(() => page.evaluate(() => localStorage['graphiql:tabState'])).toContain(text.slice(-40));
}

describe.skipIf(lacksBrowser)('in a browser', () => {
  const open = useBrowser();

  test("each dataset's examples run with no network, behind a proxy under a path prefix", async () => {
    const { store, origin } = await startServer({ sdl: readBundledSchema('default') + readBundledSchema('demo') });
    await store.ingest(Array(37).fill({ timestamp: 1, userId: 5, serviceId: 8 }));
    await store.query(
      'mutation { ingestUsage(events: [{ at: 1, customer: "Acme</script>", tokens: 41 }]) { accepted } }',
    );
    const page = await open(`${(await startProxy(origin)).url}graphql`);
    await shown(page).toContain('MultiIndex');
    await run(page, 'MultiIndex');
    await response(page).toMatch(/"count":\s37/);
    await run(page, 'UsageTop');
    await response(page).toMatch(/"Acme<\/script>".*"tokens":\s41/s);
    await run(page, 'UsageByDay');
    await response(page).toMatch(/"start":.*"tokens":\s41/s);
  });

  test("a reload keeps a long text, and another store's examples take the place of the last one's", async () => {
    const { server, url } = await startServer();
    const page = await open(`${url}?query=${encodeURIComponent('query Linked { getCount { total } }')}`);
    await shown(page).toContain('query Linked');
    const events = '{ timestamp: 1, userId: 1 } '.repeat(700);
    await type(page, `mutation Long { ingest(events: [${events}]) { accepted } }`);
    expect((await page.reload()).status()).toBe(200);
    await shown(page).toContain('mutation Long');
    await run(page);
    await response(page).toMatch(/"accepted":\s700/);
    expect(await tabsOf(page)).toEqual([expect.any(String), 'Long']);

    await server.close();
    await startServer({ sdl: dataset('shop: String'), port: Number(new URL(url).port) });
    await page.reload();
    await shown(page).toContain('getCount(shop: "a")');
    expect(await tabsOf(page)).toEqual([expect.any(String), 'Long']);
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
    await run(page);
    await response(page).toMatch(/"total":\s0/);
    expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain(authorization);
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
  const dataOf = async (operationName) => (await (await post(url, { query, operationName })).json()).data;
  for (const name of ['MultiIndex', 'Range', 'IndexWithRange', 'MultiIndexWithRange']) {
    expect([(await dataOf(name)).getCount.count].flat()[0]).toBe(1);
  }
  expect(await dataOf('Ingest')).toEqual({ ingest: { accepted: 1 } });
});
