// Tests of the MongoDB `Store` against a real cluster.
import { Binary, MongoClient } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/engine/store-location.js';
import { testConformance } from '../store/conformance.js';

const bytes = (...numbers) => Buffer.from(numbers);

export function testAdapter(cluster, newUrl) {
  async function open(storeUrl = newUrl()) {
    const store = await openStore({ storeUrl });
    onTestFinished(() => store.close());
    return store;
  }

  /** Fails the next `times` commands: `commitTransaction`, unless `data` names others. */
  async function failCommands(times, data) {
    const admin = cluster().client.db('admin');
    const configureFailPoint = 'failCommand';
    await admin.command({
      configureFailPoint,
      mode: { times },
      data: { failCommands: ['commitTransaction'], ...data },
    });
    onTestFinished(() => admin.command({ configureFailPoint, mode: 'off' }));
  }

  testConformance(open);

  test.each([
    ['was applied', { writeConcernError: { code: 64, errmsg: 'waiting for replication timed out' } }],
    ['was not applied', { closeConnection: true }],
  ])('a commit of unknown outcome that %s is resolved, and takes effect once', async (outcome, failure) => {
    const url = newUrl();
    const store = await open(url);
    // Fail twice, because the driver itself retries a commit once.
    await failCommands(2, failure);
    expect(await store.commit({ expect: [[bytes(1), undefined]], put: [[bytes(1), bytes(7)]] })).toBe(true);
    const items = cluster().client.db(url.split('/').at(-1)).collection('entries');
    const outcomes = await items.find({ settledAt: { $exists: true } }, { sort: { settledAt: 1 } }).toArray();
    expect(outcomes.map(({ hasLanded }) => hasLanded)).toEqual(outcome === 'was applied' ? [true] : [false, true]);
    expect((await items.findOne({ _id: '01' })).value).toEqual(new Binary(bytes(7)));
  });

  test('a transaction that a dead process left open is ended, long before MongoDB would end it', async () => {
    const url = newUrl();
    const store = await open(url);
    const dead = new MongoClient(url, { appName: 'tallyql' });
    onTestFinished(() => dead.close());
    const session = dead.startSession();
    session.startTransaction();
    await dead
      .db()
      .collection('entries')
      .insertOne({ _id: '01', value: bytes(1) }, { session });
    expect(await store.commit({ expect: [[bytes(1), undefined]], put: [[bytes(1), bytes(2)]] })).toBe(true);
    await expect(session.commitTransaction()).rejects.toThrow();
    expect(await store.getMany([bytes(1)])).toEqual([bytes(2)]);
  });

  test('a user that may not shard is told which roles to get', async () => {
    await failCommands(1, { failCommands: ['shardCollection'], errorCode: 13 });
    await expect(open()).rejects.toThrow(/^Cannot open the store: MongoDB does not allow it\. .*clusterManager\.$/);
  });

  test('a mistyped database is refused, and not made', async () => {
    const storeUrl = `${cluster().url}/mistyped`;
    await expect(openStore({ storeUrl, mustExist: true })).rejects.toThrow(
      'There is no store in the database mistyped.',
    );
    const { databases } = await cluster().client.db('admin').command({ listDatabases: 1 });
    expect(databases.map(({ name }) => name)).not.toContain('mistyped');
  });

  test('processes that make the same store at once all get it', async () => {
    const url = newUrl();
    const stores = await Promise.all([open(url), open(url), open(url)]);
    await stores[0].commit({ put: [[bytes(1), bytes(2)]] });
    expect(await stores[2].getMany([bytes(1)])).toEqual([bytes(2)]);
  });
}
