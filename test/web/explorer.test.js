import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { PassThrough } from 'node:stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lacksBrowser, soon, useBrowser } from '../support/browser.js';
import { bearer, SECRET, startServer } from '../support/server.js';
import { jsonLines, times } from '../support/store.js';

const SHOP = `
  type Sale @dataset { at: Timestamp!, shop: String, card: Long, price: Decimal @measure(scale: 2) }
  type Visit @dataset(granularity: DAY) { at: Timestamp! }`;
const MARKUP = '<img src=x onerror=alert(1)>" } \\ $&';

const field = (page, label) => page.getByLabel(label, { exact: true });
const headline = (page) => page.locator('h2:has(strong), .notice h2').innerText();
const table = (page) =>
  page.locator('tr').evaluateAll((rows) => rows.map(({ cells }) => Array.from(cells, (cell) => cell.textContent)));

async function enter(page, label, text) {
  await field(page, label).fill(text);
  await page.keyboard.press('Enter');
}

/** For each of the map's `bands`, from the top, whether it has the colour of a segment that was read. */
function highlightedBands(canvas, bands) {
  return canvas.evaluate((element, count) => {
    const [outer, inner] = [element, element.parentNode.querySelector('.u-over')].map((box) =>
      box.getBoundingClientRect(),
    );
    return Array.from({ length: count }, (_, band) => {
      const y = inner.top - outer.top + (inner.height * (band + 0.5)) / count;
      const [red, , blue] = element.getContext('2d').getImageData(element.width / 2, y, 1, 1).data;
      return blue - red > 100;
    });
  }, bands);
}

/** Serves `origin` under a path, as a reverse proxy would. */
async function startProxy(origin) {
  const proxy = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith('/stats/')) return response.writeHead(404).end();
    const onward = request(origin + url.slice('/stats'.length), { method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    response.on('close', () => onward.destroy());
    incoming.pipe(onward).on('error', () => response.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return { proxy, url: `http://127.0.0.1:${proxy.address().port}/stats/` };
}

describe.skipIf(lacksBrowser)('the explorer', () => {
  const open = useBrowser();

  test('follows a store from empty to years wide, under a path and across a lost connection', async () => {
    const { store, origin } = await startServer();
    const { proxy, url } = await startProxy(origin);
    const page = await open(url);
    await soon(() => headline(page)).toBe('No events yet');

    await store.ingest([{ timestamp: 1 }, { timestamp: 3 }, { timestamp: 3 }]);
    await soon(() => table(page)).toEqual([
      ['Start (UTC)', 'Events'],
      ['1970-01-01 00:00:01', '1'],
      ['1970-01-01 00:00:02', '0'],
      ['1970-01-01 00:00:03', '2'],
    ]);

    const { port } = proxy.address();
    proxy.close().closeAllConnections();
    await page.getByText('Reconnecting…').waitFor();
    // At a granularity of seconds, this range would exceed the limit on buckets.
    await store.ingest([{ timestamp: '1990-06-01' }]);
    proxy.listen(port, '127.0.0.1');
    await soon(() => headline(page)).toBe('Events 4');
    expect((await table(page))[1]).toEqual(['1970-01', '3']);
  });

  test('shows exact values and plain text, keeps the view in the URL, and hands its query to GraphiQL', async () => {
    const { store, origin } = await startServer({ sdl: SHOP });
    await store.ingest([
      { at: '2024-03-01T03:00Z', shop: MARKUP, card: '9007199254740993', price: '9007199254740993.01' },
      { at: '2024-03-02T12:00Z', shop: MARKUP, card: '9007199254740992', price: '2' },
      { at: '2024-03-02T13:00Z' },
    ]);
    await store.query('mutation { ingestVisit(events: [{ at: "2024-01-01" }]) { accepted } }');
    const page = await open(`${origin}/?group=shop&figure=max.price&granularity=DAY`);
    await field(page, 'Time zone').selectOption('America/New_York');
    await soon(() => table(page)).toEqual([
      ['Start (America/New_York)', 'All', MARKUP, '(missing)'],
      ['2024-02-29', '9,007,199,254,740,993.01', '9,007,199,254,740,993.01', '–'],
      ['2024-03-01', '–', '–', '–'],
      ['2024-03-02', '2.00', '2.00', '–'],
    ]);

    await field(page, 'Show').selectOption('Events');
    await field(page, 'Value').focus();
    await soon(() => page.locator('datalist option').evaluateAll((all) => all.map(({ value }) => value))).toEqual([
      MARKUP,
    ]);
    await enter(page, 'Value', MARKUP);
    await soon(() => headline(page)).toBe('Events 2');
    await field(page, 'Filter').selectOption('card');
    await enter(page, 'Value', '1) { x');
    await soon(() => page.getByRole('alert').innerText()).toContain('Give a whole number');
    await enter(page, 'Value', '9007199254740993');
    await soon(() => headline(page)).toBe('Events 1');

    // In UTC, the event would be inside this range.
    await enter(page, 'From', '2024-03');
    await soon(() => headline(page)).toBe('No events match');
    await enter(page, 'From', '2024-02-30');
    await soon(() => page.getByRole('alert').innerText()).toContain('"2024-02-30" is not a time');
    await page.goBack();
    await page.goBack();
    await soon(() => headline(page)).toBe('Events 1');
    await page.goForward();
    await soon(() => field(page, 'From').inputValue()).toBe('2024-03');
    await page.getByRole('button', { name: 'Remove card is' }).press('Enter');
    await soon(() => headline(page)).toBe('Events 1');
    const link = await page.getByRole('link', { name: 'Open in GraphiQL' }).evaluate(({ href }) => href);

    await field(page, 'Dataset').selectOption('Visit');
    await soon(() => table(page)).toEqual([
      ['Start (UTC)', 'Events'],
      ['2024-01-01', '1'],
    ]);

    await page.goto(link);
    await page.getByText('timestampFrom').first().waitFor();
    await page.locator('.graphiql-execute-button').click();
    await soon(() => page.locator('.graphiql-response').innerText()).toMatch(/"total":\s1,.*2024-03-01T05:00/s);
  });

  test('zooms by a drag, and maps the segments that a query read and the loads under way', async () => {
    const { store, origin } = await startServer();
    await store.load(
      times(200, (index) => ({ timestamp: 86_400 * Math.floor(index / 20), userId: index % 20 })),
      { on: ['userId'], bounds: ['3', '9', '12'], timeChunk: 'ALL' },
    );
    const page = await open(`${origin}/?filter=userId.eq.10&granularity=DAY`, { colorScheme: 'dark' });
    await soon(() => headline(page)).toBe('Events 10');
    const { x, y, width } = await page.locator('.u-over').boundingBox();
    await page.mouse.move(x + 0.25 * width, y + 50);
    await page.mouse.down();
    await page.mouse.move(x + 0.45 * width, y + 50);
    await page.mouse.up();
    await soon(() => page.url()).toContain('from=1970-01-03&to=1970-01-06');

    await page.getByRole('link', { name: 'Segments' }).press('Enter');
    await soon(() => headline(page)).toBe('Segments read 1 of 4');
    await soon(() => highlightedBands(page.locator('canvas'), 4)).toEqual([false, false, true, false]);

    const stream = new PassThrough();
    onTestFinished(() => stream.end());
    stream.write(jsonLines([{ timestamp: 0, userId: 10 }]));
    await store.engine.loads.submit(store.engine.writer(), {
      inputs: [{ name: 'late.jsonl', open: () => stream }],
      options: {},
    });
    await soon(() => field(page, 'Loads').innerText()).toMatch(/Running\s+late.jsonl/);
    stream.end();
    await soon(() => headline(page)).toBe('Segments read 1 of 5');
    expect(await page.locator('h3').allInnerTexts()).toEqual(['By range of userId', 'Not cut by key']);
  });

  test('asks for a token, keeps it out of the URL, and shows a pinned one only its own series', async () => {
    const { store, origin } = await startServer({ jwtSecret: SECRET });
    await store.ingest([
      { timestamp: 1, userId: 5 },
      { timestamp: 1e9, userId: 6 },
    ]);
    const page = await open(`${origin}/?tab=segments`);
    await enter(page, 'Token', 'wrong');
    await soon(() => page.getByRole('alert').innerText()).toContain('The token is not a JWT');

    await enter(page, 'Token', bearer({ scope: 'read', pin: { userId: 5 } }).authorization);
    await soon(() => headline(page)).toBe('Events 1');
    expect(await page.getByRole('link', { name: 'Segments' }).count()).toBe(0);
    await page.reload();
    await soon(() => headline(page)).toBe('Events 1');

    await page.getByRole('button', { name: 'Forget token' }).click();
    await enter(page, 'Token', bearer({ scope: 'read' }).authorization);
    await soon(() => headline(page)).toBe('No segments yet');
    expect(page.url()).toBe(`${origin}/?tab=segments`);
  });
});
