import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { PassThrough } from 'node:stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { lacksBrowser, soon, useBrowser } from '../support/browser.js';
import { bearer, dataset, SECRET, startServer } from '../support/server.js';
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

/** Serves `origin` under a path, as a reverse proxy would. `route` says where to, and whether it answers. */
async function startProxy(origin) {
  const route = { origin, isStalled: false };
  const proxy = createServer((incoming, response) => {
    if (route.isStalled) return;
    const { url, method, headers } = incoming;
    if (!url.startsWith('/stats/')) return response.writeHead(404).end();
    const onward = request(route.origin + url.slice('/stats'.length), { method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    response.on('close', () => onward.destroy());
    incoming.pipe(onward).on('error', () => response.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return { proxy, route, url: `http://127.0.0.1:${proxy.address().port}/stats/` };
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
    await enter(page, 'Time zone', 'new york');
    await soon(() => table(page)).toEqual([
      ['Start (America/New_York)', 'All', MARKUP, '(missing)'],
      ['2024-02-29', '9,007,199,254,740,993.01', '9,007,199,254,740,993.01', '–'],
      ['2024-03-01', '–', '–', '–'],
      ['2024-03-02', '2.00', '2.00', '–'],
    ]);

    await field(page, 'Show').selectOption('Events');
    await field(page, 'Value').focus();
    await soon(() =>
      field(page, 'Filters')
        .locator('datalist option')
        .evaluateAll((all) => all.map(({ value }) => value)),
    ).toEqual([MARKUP]);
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
    await soon(() => page.getByRole('alert').innerText()).toContain('From: "2024-02-30" is not a time');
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
    await store.load([{ timestamp: 5 }], { dryRun: true });
    await soon(() => field(page, 'Loads').innerText()).toMatch(/Dry run\s+\S+\s+would add 1 event/);
    expect(await page.locator('h3').allInnerTexts()).toEqual(['By range of userId', 'Not cut by key']);
  });

  test("notices a stalled stream, never shows another view's figures, and follows a new definition", async () => {
    const { store, origin } = await startServer();
    await store.ingest([1, 2, 2].map((userId) => ({ timestamp: 1, userId })));
    const { proxy, route, url } = await startProxy(origin);
    const page = await open('about:blank');
    await page.clock.install();
    await page.goto(url);
    await page.getByText('Live', { exact: true }).waitFor();
    route.isStalled = true;
    await soon(() => page.clock.fastForward(31_000).then(() => page.getByText('Reconnecting…').count())).toBe(1);
    expect(await headline(page)).toBe('Events 3');
    await enter(page, 'Value', '2');
    await soon(() => headline(page)).toBe('Loading…');
    expect(await table(page)).toEqual([]);

    const next = await startServer({ sdl: dataset('userId: Int plan: String') });
    await next.store.ingest([{ timestamp: 1, userId: 2 }]);
    Object.assign(route, { origin: next.origin, isStalled: false });
    proxy.closeAllConnections();
    await soon(() => field(page, 'Group by').innerText()).toContain('plan');
    await soon(() => headline(page)).toBe('Events 1');
  });

  test('charts cumulative figures, quantiles and gauges, and saves the table', async () => {
    const { store, origin } = await startServer({
      sdl: `type Old @dataset { at: Timestamp! } ${dataset('id: ID @eventId team: String seats: Int @gauge(per: ["team"])')}`,
    });
    const events = [
      ['2024-05-01', '=a', 5],
      ['2024-05-03', '=a', 7],
      ['2024-05-03T00:10Z', 'b', 1],
    ];
    await store.engine
      .writer(store.engine.dataset('Event'))
      .ingest(events.map(([timestamp, team, seats]) => ({ timestamp, team, seats })));
    const page = await open(`${origin}/?dataset=Gone`);
    await page.getByRole('button', { name: 'Open Old' }).click();
    await soon(() => headline(page)).toBe('No events yet');
    await page.goto(origin);
    await field(page, 'Granularity').selectOption('Day');
    for (const [figure, amounts] of [
      ['Cumulative events', ['1', '1', '3']],
      ['50th percentile of seats', ['5', '–', '1']],
      ['Level of seats', ['5', '5', '8']],
    ]) {
      await field(page, 'Show').selectOption(figure);
      await soon(async () => (await table(page)).map(([, amount]) => amount)).toEqual([figure, ...amounts]);
    }
    await field(page, 'Group by').selectOption('team');
    await soon(async () => (await table(page))[0]?.length).toBe(4);
    const [saved] = await Promise.all([page.waitForEvent('download'), page.getByText('Download CSV').click()]);
    expect(
      readFileSync(await saved.path(), 'utf8')
        .split('\r\n')
        .slice(0, 2),
    ).toEqual([`\ufeffstart,partial,"All","'=a","b"`, '2024-05-01T00:00:00Z,false,5,5,']);
    await field(page, 'Show').selectOption('Hours of seats');
    await soon(() => page.getByRole('alert').innerText()).toContain('Give From and Before.');
  });

  test('reads zones and times as people type them, and takes a double click for one', async () => {
    const { store, origin } = await startServer();
    await store.ingest(
      [
        ['1970-01-08T08:00Z', 1],
        ['1970-01-08T14:00Z', 1],
        ['1990-01-01', 2],
      ].map(([timestamp, userId]) => ({ timestamp, userId })),
    );
    const page = await open(`${origin}/?filter=userId.gt.0&filter=userId.lt.2`);
    await soon(() => field(page, 'Granularity').innerText()).toContain('Auto (minute)');
    await page.getByRole('button', { name: 'Remove userId > 0' }).dblclick();
    await field(page, 'Value').fill('1');
    await page.getByRole('button', { name: 'Add filter' }).dblclick();
    await soon(() => page.url()).toBe(`${origin}/?filter=userId.lt.2&filter=userId.eq.1`);
    expect(await page.getByRole('alert').count()).toBe(0);
    for (const [typed, zone] of [
      ['Asia/Kolkata', 'Asia/Kolkata'],
      ['berlin', 'Europe/Berlin'],
    ]) {
      await enter(page, 'Time zone', typed);
      await soon(() => field(page, 'Time zone').inputValue()).toBe(zone);
    }
    for (const [typed, shown] of [
      ['1970-01-08 9:00', 'Events 2'],
      ['1970-01-08 14:30 +01:00', 'Events 1'],
    ]) {
      await enter(page, 'From', typed);
      await soon(() => headline(page)).toBe(shown);
    }
    await enter(page, 'Before', 'soon');
    await page.getByRole('button', { name: 'Clear Before' }).click();
    await soon(() => headline(page)).toBe('Events 1');
    await enter(page, 'Before', '1990');
    await field(page, 'Granularity').selectOption('Second');
    await soon(() => page.getByRole('alert').innerText()).toMatch(/^(?![\s\S]*\bstep\b)[\s\S]*buckets/);
    await field(page, 'From').fill('unsent');
    await page.goBack();
    await soon(() => field(page, 'From').inputValue()).toBe('1970-01-08 14:30 +01:00');
  });

  test('asks for a token, keeps it out of the URL, and shows a pinned one only its own series', async () => {
    const sdl = `type Closed @dataset { at: Timestamp! } ${dataset('userId: Int')}`;
    const { store, origin } = await startServer({ sdl, jwtSecret: SECRET });
    await store.engine.writer(store.engine.dataset('Event')).ingest([
      { timestamp: 1, userId: 5 },
      { timestamp: 1e9, userId: 6 },
    ]);
    const page = await open(`${origin}/?tab=segments`);
    await enter(page, 'Token', 'not a token');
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
