// The migration of a format 1 store that several processes share. `newStore` is as in suite.js.
import { expect, test, vi } from 'vitest';
import { FORMAT_KEY, slotKey } from '../../src/catalog/keys.js';
import { decodeRecord, encodeStateRecord } from '../../src/catalog/records.js';
import { FIRST_SLOT } from '../../src/catalog/version/state.js';
import { TallyError } from '../../src/util/errors.js';
import { expectMigratedWhole, format1Entries, setClock } from '../compatibility/support.js';
import { runTasksInline } from '../support/inline-tasks.js';
import { interposed, Pause } from '../support/interposed-store.js';
import { recordsUnder } from '../support/records.js';
import { times } from '../support/store.js';
import { writesBlocks } from './support.js';

const LEASE_MS = 600_000;
const WRITES = new Set(['commit', 'putMany', 'deleteRange']);

/** Kills are `killStride` writes apart, since each needs a new store. With `RUNS` set, no write is skipped. */
export function testMigration(newStore, { killStride }) {
  /** Returns a function that opens a process on a new store of format 1. `before` is as for `interposed`. */
  async function newFormat1Store(extraEntries = []) {
    const [join, entries] = [await newStore(), await format1Entries()];
    let filling;
    const fill = (records) => (filling ??= records.putMany(entries).then(() => records.putMany(extraEntries)));
    return (before = () => undefined, onMigration = () => undefined) =>
      join({ workers: 1, leaseMs: LEASE_MS, onMigration }, (records) =>
        interposed(records, (...operation) => fill(records).then(() => before(...operation, records))),
      );
  }

  test('a migration goes on in another process after a kill', { timeout: 600_000 }, async () => {
    setClock();
    runTasksInline();
    for (let step = 0; ; step += process.env.RUNS ? 1 : killStride) {
      const open = await newFormat1Store();
      let writes = 0;
      const killed = await open((name) => {
        if (WRITES.has(name)) writes++;
        if (writes > step) throw new TallyError('UNAVAILABLE', 'Killed.');
      }).catch((error) => void expect(error.message).toBe('Killed.'));
      if (killed) return expect(step).toBeGreaterThan(20);
      // The killed process's lease has long expired.
      vi.setSystemTime(Date.now() + 5 * LEASE_MS);
      const store = await open();
      await expectMigratedWhole(store);
      await store.close();
    }
  });

  test('of the processes that start at once, one migrates and the others wait', async () => {
    setClock();
    const open = await newFormat1Store();
    const messages = [];
    const stores = await Promise.all(times(3, () => open(undefined, (message) => messages.push(message))));
    expect(messages.filter((message) => message.includes('has been migrated'))).toHaveLength(1);
    await expectMigratedWhole(stores[2]);
  });

  test.each([
    ['reading the state', (name, _argument, scans) => name === 'scan' && scans === 3],
    ['checking blocks', (name, keys) => name === 'getMany' && keys[0].includes('b\0')],
  ])('a process that another overtakes while it is %s just opens the result', async (_name, isDue) => {
    setClock();
    const open = await newFormat1Store();
    const pause = new Pause();
    let scans = 0;
    const reached = pause.at((name, argument) => isDue(name, argument, name === 'scan' ? ++scans : scans));
    const opening = open(pause.before);
    await reached;
    await open().finally(() => pause.resume());
    await expectMigratedWhole(await opening);
  });

  test('a process that starts during a migration serves nothing until it has ended', async () => {
    setClock();
    const open = await newFormat1Store();
    const pause = new Pause();
    const reached = pause.at(writesBlocks);
    const migrating = open(pause.before);
    await reached;
    const waiting = open(undefined, (message) => message.startsWith('Waiting for another') && pause.resume());
    await expectMigratedWhole(await waiting);
    await migrating;
  });

  test('nothing is migrated while release 1 holds a lease', async () => {
    setClock();
    const held = { ...FIRST_SLOT, holder: 'release 1', leaseMs: LEASE_MS, writtenMs: Date.now() };
    const open = await newFormat1Store([[slotKey(1), encodeStateRecord(held)]]);
    const written = [];
    const opening = open((name, change) => name === 'commit' && written.push(...change.put.map(([key]) => key)));
    await expect(opening).rejects.toThrow(/an earlier release of tallyql is using it\. Stop every such process/);
    expect(written).not.toContainEqual(FORMAT_KEY);
  });

  test('a paused process of release 1 cannot take a new lease afterwards', async () => {
    setClock();
    const { engine } = await (await newFormat1Store())();
    // Release 1 takes the last state record whose key ends in null for the root, and reads its count of slots.
    const roots = (await recordsUnder(engine.catalog.store, 'state')).filter(({ tuple }) => tuple.at(-1) === null);
    expect(() => decodeRecord(roots.at(-1).value, 'the root').lanes).toThrow(TypeError);
  });
}
