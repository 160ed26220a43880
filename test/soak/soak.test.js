// Runs a few rounds of kills.js, and shows that the checks of kills.js and mixed.js can fail.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { times } from '../support/store.js';
import { judgeMemory } from './flat-memory.js';
import { Ledger } from './ledger.js';
import { Random } from './random.js';

test('a server that is killed loses nothing and counts nothing twice', async ({ signal }) => {
  const program = fileURLToPath(new URL('kills.js', import.meta.url));
  const args = [program, '--count', '3', '--seed', process.env.SEED ?? '1'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { signal });
  expect(stdout).toMatch(/^3 kills, [1-9]\d* writes acknowledged, .* nothing lost or doubled\.$/m);
});

test('the ledger notices a write that is lost, doubled or half done', async () => {
  const ledger = new Ledger();
  const [first, second] = times(2, (seed) => ledger.load(new Random(seed), false));
  const [[count, sum], whole] = [first, second].map(({ states }) => states.at(-1)[0]);
  await ledger.perform({ upload: () => undefined }, first);
  ledger.inDoubt.add(second);
  const check = (...batches) => ledger.check({ totalsBy: () => new Map(batches.entries()) });
  await check([count, sum]);
  await check([count, sum], whole);
  await expect(check()).rejects.toThrow('deep-equal');
  await expect(check([2 * count, 2 * sum])).rejects.toThrow('deep-equal');
  await expect(check([count, sum], [1, 1])).rejects.toThrow('Batches 1 hold [[1,1]]');
});

test('memory that grows by 1 MiB a minute is not flat, and memory that fills early and has peaks is', () => {
  const isFlat = (rssAt) => judgeMemory(times(80, rssAt), 80).isFlat;
  expect(isFlat((minute) => 400 + minute)).toBe(false);
  expect(isFlat((minute) => Math.min(400, 50 * minute) + (minute % 7 === 0 ? 200 : 0))).toBe(true);
});
