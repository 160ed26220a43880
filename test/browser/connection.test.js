import { describe, expect, test } from 'vitest';
import { dataset, startServer } from '../support/server.js';
import { times } from '../support/store.js';
import { lacksBrowser, soon, useBrowser } from './chromium.js';
import { enter, field, headline, openTab, startProxy, table } from './page.js';

describe.skipIf(lacksBrowser)('the explorer, when the connection fails', () => {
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

  test("notices a stalled stream, never shows another view's figures, and follows a new definition", async () => {
    const { store, origin } = await startServer();
    await store.ingest([1, 2, 2].map((userId) => ({ timestamp: 1, userId })));
    const { proxy, route, url } = await startProxy(origin);
    const page = await open('about:blank');
    await page.clock.install();
    await page.goto(url);
    await page.getByText('Live', { exact: true }).waitFor();
    route.isStalled = true;
    await store.ingest([{ timestamp: 1, userId: 2 }]);
    await soon(() => page.clock.fastForward(36_000).then(() => page.getByText('Reconnecting…').count())).toBe(1);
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

  test('notices a new definition that came while nothing was subscribed', async () => {
    const first = await startServer({ sdl: 'type Call @dataset { at: Timestamp! }' });
    const { route, url } = await startProxy(first.origin);
    const page = await open(`${url}?dataset=Call&tab=activity`);
    await field(page, 'Loads').waitFor();
    route.origin = (await startServer()).origin;
    await openTab(page, 'Series');
    await soon(() => headline(page)).toBe('There is no dataset "Call" to show');
  });

  test("shows no other view's map or events while the server is away", async () => {
    const { store, origin } = await startServer({ sdl: dataset('id: ID @eventId userId: Int') });
    await store.load(
      times(4, (userId) => ({ timestamp: 1, id: `e${userId}`, userId })),
      { on: ['userId'], bounds: ['2'] },
    );
    const { proxy, route, url } = await startProxy(origin);
    const page = await open(url);
    for (const [tab, before, after] of [
      ['Segments', 'Segments read 2 of 2', 'Segments read 1 of 2'],
      ['Events', 'Events 4', 'Events 1'],
    ]) {
      await openTab(page, tab);
      await soon(() => headline(page)).toBe(before);
      route.isStalled = true;
      await enter(page, 'Value', '3');
      await soon(() => headline(page)).toBe('Loading…');
      expect(await page.locator('table, canvas').count()).toBe(0);
      route.isStalled = false;
      proxy.closeAllConnections();
      await soon(() => headline(page)).toBe(after);
      await page.goBack();
    }
  });
});
