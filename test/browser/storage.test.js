import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ask, bearer, dataset, SECRET, startServer } from '../support/server.js';
import { jsonLines, scratchFolder, times } from '../support/store.js';
import { lacksBrowser, soon, useBrowser } from './chromium.js';
import { areBlue, enter, field, headline, pointAt } from './page.js';

const bands = (count) => times(count, (band) => [0.5, (band + 0.5) / count]);
const isOnScreen = (locator) =>
  locator.evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight && element.scrollWidth <= element.clientWidth;
  });

describe.skipIf(lacksBrowser)("the explorer's segments and activity", () => {
  const open = useBrowser();

  test('maps the segments that a query read, with a running load and the details in sight', async () => {
    const { store, origin } = await startServer({ sdl: dataset('name: String') });
    const names = ['Ames', 'Smith, Jo', 'Smith, Zoe', 'm', 'null', 'z'];
    await store.load(
      names.flatMap((name) => [0, 86_400].map((timestamp) => ({ timestamp, name }))),
      { on: ['name'], bounds: names.slice(1), timeChunk: 'ALL' },
    );
    const page = await open(`${origin}/?tab=segments&filter=name.eq.null`, { viewport: { width: 1280, height: 800 } });
    await soon(() => headline(page)).toBe('Segments read 1 of 6');
    await soon(() => areBlue(page, bands(6))).toEqual([false, false, false, false, true, false]);
    const { x, y } = await pointAt(page, 0.5, 1.5 / 6);
    await page.mouse.move(x, y);
    await soon(() => page.getByRole('tooltip').innerText()).toContain(
      'keys from Smith, Jo below Smith, Zoe · 2 events',
    );
    expect(await isOnScreen(page.getByRole('tooltip'))).toBe(true);

    const stream = new PassThrough();
    onTestFinished(() => stream.end());
    stream.write(jsonLines([{ timestamp: 0, name: 'null' }]));
    await store.engine.loads.submit(store.engine.writer(), {
      inputs: [{ name: 'late.jsonl', open: () => stream }],
      options: {},
    });
    await soon(() => field(page, 'Loads').innerText()).toMatch(/Running\s+late.jsonl/);
    expect(await isOnScreen(field(page, 'Loads'))).toBe(true);
    stream.end();
    await soon(() => headline(page)).toBe('Segments read 2 of 7');
    expect(await page.locator('h3').allInnerTexts()).toEqual(['By range of name', 'Not cut by key']);
  });

  test('lists what each load did and did not do, the corrections and the sources', async () => {
    const importDir = scratchFolder();
    writeFileSync(join(importDir, 'a.csv'), 'timestamp,userId\n1,1\n2,2\nnever,3\n');
    const { store, origin } = await startServer({ importDir, jwtSecret: SECRET });
    const headers = bearer({ scope: 'admin', sub: 'billing' });
    const run = (text) => ask(`${origin}/graphql`, `mutation { ${text} }`, { headers });
    const page = await open(`${origin}/?tab=activity`);
    await enter(page, 'Token', headers.authorization);
    for (const [options, shown] of [
      ['dryRun: true', /^Dry run, failed.*never/s],
      ['dryRun: true, rejects: "1.jsonl"', /Dry run.*would add 2 events · 1 row rejected$/s],
      ['rejects: "2.jsonl"', /Succeeded.*added 2 events · 1 row rejected$/s],
      ['', /added 0 events · 1 file skipped as already loaded \(a.csv\)$/],
    ]) {
      await run(`load(files: ["a.csv"], options: { ${options} }) { id }`);
      await soon(() => field(page, 'Loads').locator('li').first().innerText()).toMatch(shown);
    }
    await run('void(where: { userId: { eq: 1 } }, reason: "<b>test</b>") { removed }');
    await soon(() => field(page, 'Corrections').innerText()).toMatch(
      /Void\s+<b>test<\/b>.*removed 1 event · by billing/s,
    );

    const partitions = [{ partition: 0, offset: 3, endOffset: 10, lag: 7, rejected: 2 }];
    const status = { name: 'calls', topic: 'calls', dataset: 'Event', isConsuming: true, partitions };
    vi.spyOn(store.engine.consumers, 'statuses', 'get').mockReturnValue([status]);
    await page.getByRole('button', { name: 'Forget token' }).click();
    await enter(page, 'Token', bearer({ scope: 'read' }).authorization);
    await soon(() => field(page, 'Sources').innerText()).toMatch(/Reading\s+calls.*7 messages behind · 2 rejected/s);
    expect(await field(page, 'Corrections').innerText()).toContain('Only a token with the scope admin');
  });
});
