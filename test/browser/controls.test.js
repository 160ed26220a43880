import { describe, expect, test } from 'vitest';
import { startServer } from '../support/server.js';
import { lacksBrowser, soon, useBrowser } from './chromium.js';
import { enter, field, headline, table } from './page.js';

const SHOP = `
  type Sale @dataset { at: Timestamp!, shop: String, card: Long, price: Decimal @measure(scale: 2) }
  type Visit @dataset(granularity: DAY) { at: Timestamp! }`;
const MARKUP = '<img src=x onerror=alert(1)>" } \\ $&';

describe.skipIf(lacksBrowser)("the explorer's controls", () => {
  const open = useBrowser();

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
      const entries = await page.evaluate(() => history.length);
      await field(page, 'Time zone').clear();
      await page.keyboard.type(`${typed}\n`);
      await soon(() => field(page, 'Time zone').inputValue()).toBe(zone);
      expect(await page.evaluate(() => history.length)).toBe(entries + 1);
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

  test('stays on its dataset when the last filter is removed', async () => {
    const { store, origin } = await startServer({ sdl: SHOP });
    await store.ingest(['a', 'b'].map((shop) => ({ at: '2020-01-01', shop })));
    await store.query('mutation { ingestVisit(events: [{ at: "2024-01-01" }]) { accepted } }');
    const page = await open(`${origin}/?filter=shop.eq.a`);
    await page.getByRole('button', { name: 'Remove shop' }).click();
    await soon(() => headline(page)).toBe('Events 2');
  });
});
