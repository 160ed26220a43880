import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { dataset, startServer } from '../support/server.js';
import { times } from '../support/store.js';
import { lacksBrowser, soon, useBrowser } from './chromium.js';
import { areBlue, field, headline, pointAt, table } from './page.js';

describe.skipIf(lacksBrowser)("the explorer's chart", () => {
  const open = useBrowser();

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
    expect(await page.locator('.notice code').innerText()).toBe(`npx tallyql load FILE --url ${origin}/`);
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
    ).toEqual([`\ufeffstart,partial,complete,"All","'=a","b"`, '2024-05-01T00:00:00Z,false,true,5,5,']);
    await field(page, 'Show').selectOption('Hours of seats');
    await soon(() => page.getByRole('alert').innerText()).toContain('"Hours of seats" needs a range with both ends');
    await page.goto(`${origin}/?dataset=Event&figure=latest.seats&from=2025`);
    await soon(() => headline(page)).toBe('Level of seats 8');
  });

  test("returns to the table's page, and keeps a dataset of days in UTC", async () => {
    const { store, origin } = await startServer({ sdl: dataset('id: ID @eventId', '@dataset(granularity: DAY)') });
    await store.ingest(times(13, (day) => ({ timestamp: day * 86_400, id: `e${day}` })));
    const page = await open(`${origin}/?zone=America/New_York`);
    await page.getByRole('button', { name: 'Clear Time zone' }).click();
    await page.getByRole('button', { name: 'Next page' }).click();
    await page.getByRole('link', { name: '1970-01-13' }).click();
    await soon(async () => (await table(page))[1]).toEqual(['1970-01-13', 'e12']);
    await page.goBack();
    await soon(async () => (await table(page))[1]).toEqual(['1970-01-13', '1']);
  });

  test("keeps a partial month's bar within its month, and zooms by mouse and by touch", async () => {
    const { store, origin } = await startServer();
    await store.ingest(['2024-01-30', '2024-02-10', '2024-03-10'].map((timestamp) => ({ timestamp })));
    const page = await open(`${origin}/?granularity=MONTH&from=2024-01-28&to=2024-04`, { hasTouch: true });
    await soon(() => headline(page)).toBe('Events 3');
    // The range has 64 days, of which January has the first 4.
    const days = [2, 4, 18, 33].map((day) => [day / 64, 0.8]);
    await soon(() => areBlue(page, days)).toEqual([true, false, true, false]);

    const [from, to] = [await pointAt(page, 0.02), await pointAt(page, 0.4)];
    const screen = await page.context().newCDPSession(page);
    for (const [type, ...touchPoints] of [['touchStart', from], ['touchMove', to], ['touchEnd']])
      await screen.send('Input.dispatchTouchEvent', { type, touchPoints });
    await soon(() => page.url()).toContain('from=2024-01-28&to=2024-03-01');
    await soon(() => headline(page)).toBe('Events 2');

    await page.mouse.move(to.x, to.y);
    await page.mouse.down();
    await page.mouse.move(to.x + 50, to.y);
    await page.mouse.up();
    await soon(() => page.url()).toContain('from=2024-02-01&to=2024-03-01');
  });

  test('cuts off no label and no key, even on a phone', async () => {
    const { store, origin } = await startServer({ sdl: dataset('path: String size: Long @measure') });
    const paths = ['read', 'write'].map((verb) => `/api/v2/organisations/projects/${verb}/objects/versions/metadata`);
    await store.ingest(paths.map((path, day) => ({ timestamp: day * 86_400, path, size: '-4000000000000000000' })));
    const page = await open('about:blank', { viewport: { width: 360, height: 800 } });
    await page.addInitScript(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.labels = new Map();
      CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
        window.labels.set(text, x - left >= 0 && x + right <= this.canvas.width);
        fillText.call(this, text, x, y);
      };
    });
    await page.goto(`${origin}/?group=path&figure=sum.size&granularity=DAY`);
    await soon(() => page.evaluate(() => window.labels.get('-4,000,000T'))).toBe(true);
    expect(await page.evaluate(() => [...window.labels].filter(([, fits]) => !fits))).toEqual([]);
    for (const path of paths) expect(await field(page, 'Legend').innerText()).toContain(path);
    const overflows = (all) => all.filter((element) => element.scrollWidth > element.clientWidth + 1).length;
    expect(await page.locator('html, .legend span, th span').evaluateAll(overflows)).toBe(0);
  });
});
