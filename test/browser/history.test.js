import { describe, expect, test } from 'vitest';
import { dataset, startServer } from '../support/server.js';
import { times } from '../support/store.js';
import { lacksBrowser, soon, useBrowser } from './chromium.js';
import { field, headline, pointAt, table } from './page.js';

const SDL = dataset('id: ID @eventId team: String cost: Decimal @measure(scale: 2)');

describe.skipIf(lacksBrowser)("the explorer's events and snapshots", () => {
  const open = useBrowser();

  test('opens the events of a bar, a row and a group, and pages through one version of them', async () => {
    const { store, origin } = await startServer({ sdl: SDL });
    await store.ingest([
      { timestamp: '2024-05-01T21:00Z', id: 'first', team: 'a', cost: '0.10' },
      { timestamp: '2024-05-01T21:30Z', id: 'no team' },
      ...times(25, (minute) => ({ timestamp: 1_714_608_000 + 60 * minute, id: `e${minute}`, team: 'b' })),
    ]);
    const page = await open(`${origin}/?granularity=DAY&zone=Europe/Berlin`);
    await soon(() => headline(page)).toBe('Events 27');
    const { x, y } = await pointAt(page, 0.75);
    await page.mouse.click(x, y);
    await soon(() => headline(page)).toBe('Events 25');
    expect((await table(page)).slice(0, 2)).toEqual([
      ['timestamp (Europe/Berlin)', 'id', 'team', 'cost'],
      ['2024-05-02 02:24:00', 'e24', 'b', '–'],
    ]);
    await store.ingest([{ timestamp: '2024-05-02T00:00:30Z', id: 'late' }]);
    await page.getByRole('button', { name: 'Next page' }).click();
    await soon(async () => (await table(page)).map(([, id]) => id)).toEqual(['id', 'e4', 'e3', 'e2', 'e1', 'e0']);
    await page.getByRole('button', { name: 'Refresh' }).click();
    await soon(() => headline(page)).toBe('Events 26');

    await page.goBack();
    await page.getByRole('link', { name: '2024-05-01' }).click();
    await soon(() => headline(page)).toBe('Events 2');

    await page.goto(`${origin}/?granularity=DAY&group=team&filter=team.eq.a&filter=team.eq.b`);
    await soon(async () => (await table(page))[1]).toEqual(['2024-05-01', '1', '0', '1']);
    await page.locator('tbody tr').first().getByRole('link').last().click();
    await soon(async () => (await table(page)).slice(1)).toEqual([['2024-05-01 21:00:00', 'first', 'a', '0.10']]);
  });

  test('sets a snapshot beside now, exactly and live, and opens the events of either', async () => {
    const { store, origin } = await startServer({ sdl: SDL });
    await store.ingest([
      { timestamp: '2024-05-01', id: 'voided', cost: '9007199254740993.01' },
      { timestamp: '2024-05-02', id: 'kept', cost: '0.10' },
    ]);
    const page = await open(`${origin}/?granularity=DAY&figure=sum.cost`);
    await page.getByText('Live', { exact: true }).waitFor();
    await store.query(
      'mutation { createSnapshot(name: "May") { name } void(where: { id: { eq: "voided" } }) { removed } }',
    );
    await field(page, 'As of').focus();
    await field(page, 'As of').selectOption('May');
    await soon(() => headline(page)).toContain('now 0.10 (-9,007,199,254,740,993.01)');
    await store.ingest([{ timestamp: '2024-05-03', id: 'new', cost: '0.20' }]);
    await soon(() => table(page)).toEqual([
      ['Start (UTC)', 'As of May', 'Now', 'Difference'],
      ['2024-05-01', '9,007,199,254,740,993.01', '0.00', '-9,007,199,254,740,993.01'],
      ['2024-05-02', '0.10', '0.10', '0.00'],
      ['2024-05-03', '0.00', '0.20', '+0.20'],
    ]);
    const ids = async () => (await table(page)).map(([, id]) => id);
    await page.getByRole('link', { name: '2024-05-01' }).click();
    await soon(ids).toEqual(['id', 'voided']);
    await page.goBack();
    await page.getByRole('link', { name: '0.20' }).click();
    await soon(ids).toEqual(['id', 'new']);

    await page.goBack();
    await field(page, 'Show').selectOption('Cumulative events');
    await soon(async () => (await table(page)).slice(1).map((row) => row.slice(1).join(' '))).toEqual([
      '1 0 -1',
      '2 1 -1',
      '2 2 0',
    ]);
    await page.locator('tbody tr').last().getByRole('link').nth(1).click();
    await soon(ids).toEqual(['id', 'kept', 'voided']);
    await page.goBack();
    await store.query('mutation { dropSnapshot(name: "May") { name } }');
    await soon(() => page.getByRole('alert').innerText()).toMatch(/no snapshot "May". Check its name.\s+Clear As of$/);
    expect(await table(page)).toEqual([]);
  });
});
