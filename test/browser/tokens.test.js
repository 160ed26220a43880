import { describe, expect, test } from 'vitest';
import { bearer, dataset, SECRET, startServer } from '../support/server.js';
import { lacksBrowser, soon, useBrowser } from './chromium.js';
import { enter, field, headline, openTab, table } from './page.js';

describe.skipIf(lacksBrowser)('the explorer with tokens', () => {
  const open = useBrowser();

  test('asks for a token, keeps it out of the URL, and shows a pinned one whose it is and only what is its own', async () => {
    const sdl = `type Closed @dataset { at: Timestamp! } ${dataset('id: ID @eventId userId: Int cost: Int @measure @internal')}`;
    const { store, origin } = await startServer({ sdl, jwtSecret: SECRET });
    await store.engine.writer(store.engine.dataset('Event')).ingest([
      { timestamp: 1, id: 'a', userId: 5, cost: 7 },
      { timestamp: 1e9, userId: 6 },
    ]);
    const page = await open(`${origin}/?tab=segments`);
    await enter(page, 'Token', 'not a token');
    await soon(() => page.getByRole('alert').innerText()).toContain('The token is not a JWT');

    await enter(page, 'Token', bearer({ scope: 'read', pin: { userId: 5 } }).authorization);
    await soon(() => headline(page)).toBe('Events 1');
    expect(await page.locator('header').innerText()).toMatch(/Series\s+Events\s+Pinned to userId 5/);
    expect(await field(page, 'Show').innerText()).not.toContain('cost');
    await store.query('mutation { createSnapshot(name: "then") { name } }');
    await page.reload();
    await enter(page, 'As of', 'then');
    await soon(() => headline(page)).toBe('Events 1 as of then, now 1 (0)');
    await openTab(page, 'Events');
    await soon(() => table(page)).toEqual([
      ['timestamp (UTC)', 'id', 'userId'],
      ['1970-01-01 00:00:01', 'a', '5'],
    ]);
    await page.goto(`${origin}/?tab=segments&dataset=Event`);

    await page.getByRole('button', { name: 'Forget token' }).click();
    await enter(page, 'Token', bearer({ scope: 'read' }).authorization);
    await soon(() => headline(page)).toBe('Segments read 1 of 1');
    expect(page.url()).toBe(`${origin}/?tab=segments&dataset=Event`);
  });
});
