// Corrections, closed periods and snapshots, against other processes' writes and sweeps. `newStore` is as in suite.js.
import { expect, test } from 'vitest';
import { KEYS } from '../../src/catalog/keys.js';
import { verifyStore } from '../../src/engine/admin/verify.js';
import { mutate } from '../ingest/correct/support.js';
import { total } from '../ingest/support.js';
import { eventually } from '../support/cli.js';
import { orphanRuns } from '../support/records.js';
import { dataset } from '../support/server.js';
import { times } from '../support/store.js';
import { joinNodes, removesRuns, writes } from './support.js';

const calls = (prefix, count, timestamp = 1) =>
  times(count, (index) => ({ timestamp, id: `${prefix}${index}`, userId: index }));

export function testHistory(newStore) {
  const nodes = async (count, options) =>
    joinNodes(await newStore(), count, { sdl: dataset('id: ID @eventId userId: Int'), leaseMs: 60_000, ...options });

  test.each([
    ['a mutation', KEYS.log, (node) => node.ingest(calls('late', 2))],
    ['a load', KEYS.edits, (node) => node.load(calls('late', 2))],
  ])('%s that was admitted before a period was closed cannot commit into it afterwards', async (_name, kind, write) => {
    const [a, b] = await nodes(2, { leaseMs: 1000 });
    await b.ingest(calls('early', 1));
    const reached = b.pause.at(writes(kind));
    const late = write(b).catch((error) => error);
    await reached;
    await mutate(a, 'close(before: 10) { name }');
    b.pause.resume();
    expect((await late).message).toMatch(/closed|longer than its lease/);
    await expect(write(b)).rejects.toThrow('closed');
    expect([await total(a), await total(b)]).toEqual([1, 1]);
  });

  test('a count of a closed period never changes once close has answered, whoever was writing', async () => {
    const [a, ...writers] = await nodes(3);
    let accepted = 0;
    const writing = writers.map(async (node, number) => {
      for (let round = 0; ; round++) {
        const result = await node.ingest(calls(`${number} ${round} `, 2)).catch((error) => error);
        if (result instanceof Error) return result.code;
        accepted += result.accepted;
      }
    });
    await eventually(() => expect(accepted).toBeGreaterThan(10));
    const closed = await mutate(a, 'close(before: 10) { total }');
    expect(await Promise.all(writing)).toEqual(['CONFLICT', 'CONFLICT']);
    expect([closed.total, await total(writers[0])]).toEqual([accepted, accepted]);
  });

  test("a snapshot has every process's acknowledged writes, and outlasts another's corrections and sweeps", async () => {
    const [a, b, c] = await nodes(3, { blockRows: 4, stalenessMs: 3_600_000 });
    await a.load(calls('a', 20));
    await b.ingest(calls('b', 3));
    await mutate(c, 'createSnapshot(name: "s") { name }');
    await expect(mutate(b, 'createSnapshot(name: "s") { name }')).rejects.toThrow(/^CONFLICT/);
    expect(await mutate(b, 'void(where: { id: { in: ["a5", "b1"] } }) { removed }')).toEqual({ removed: 2 });
    await a.engine.compact();
    const late = await a.another();
    expect([await total(late, 'asOf: "s"'), await total(late)]).toEqual([23, 21]);
    expect((await verifyStore(late.engine.catalog)).problems).toEqual([]);
    await mutate(late, 'dropSnapshot(name: "s") { name }');
    await eventually(async () => {
      for (const { engine } of [a, b, c, late])
        await engine.catalog.refreshIfStale().then(() => engine.catalog.write({}));
      await a.engine.writer().services.sweeper.sweep();
      expect(await orphanRuns(a.engine)).toEqual([]);
    });
  });

  test('a snapshot that is made during an erasure loses the erased events too', async () => {
    const [a, b] = await nodes(2);
    await a.load(calls('a', 6));
    const reached = a.pause.at(removesRuns);
    const erasing = mutate(a, 'erase(where: { userId: { eq: 2 } }) { removed }');
    await reached;
    await mutate(b, 'createSnapshot(name: "s") { name }');
    a.pause.resume();
    expect(await erasing).toEqual({ removed: 1 });
    expect(await b.query('{ getCount(asOf: "s") { total } snapshots { erased } }')).toEqual({
      getCount: { total: 5 },
      snapshots: [{ erased: 1 }],
    });
  });

  test('an id that is ingested and amended at several processes at once counts once, as amended', async () => {
    const [a, b, c] = await nodes(3, { blockRows: 4 });
    await a.load(calls('a', 20));
    for (let round = 0; round < 4; round++) {
      const amend = (node) => mutate(node, `amend(events: [{ timestamp: 2, id: "${round} 0", userId: 99 }]) { added }`);
      await Promise.all([
        amend(a),
        amend(b),
        c.ingest(calls(`${round} `, 1)),
        mutate(c, `void(where: { id: { eq: "a${round}" } }) { removed }`),
      ]);
    }
    expect([await total(a), await total(b, 'userId: 99')]).toEqual([20, 4]);
  });

  test("a gauge's summary that a void overtakes does not bring its level back", async () => {
    const sdl = dataset('userId: Int seats: Int @gauge(per: ["userId"])', '@dataset @partition(timeChunk: YEAR)');
    const [a, b] = await nodes(2, { sdl });
    await a.load(times(4, (userId) => ({ timestamp: `202${userId}-01-01`, userId, seats: 1 })));
    const reached = a.pause.at(writes(KEYS.edits));
    const summarising = a.engine.writer().summaries.summarise();
    await reached;
    await mutate(b, 'void(where: { userId: { eq: 0 } }) { removed }');
    a.pause.resume();
    await summarising;
    for (const node of [a, b]) expect(await node.getCount('', 'latest { seats }')).toEqual({ latest: { seats: 3 } });
  });

  test('a merge that a void overtakes does not bring its event back', async () => {
    const [a, b] = await nodes(2, { blockRows: 4 });
    for (const prefix of ['a', 'b']) await a.load(calls(prefix, 10));
    const reached = a.pause.at(removesRuns);
    const compacting = a.engine.compact();
    await reached;
    await mutate(b, 'void(where: { id: { eq: "a3" } }) { removed }');
    a.pause.resume();
    await compacting;
    expect([await total(a), await total(b)]).toEqual([19, 19]);
  });
}
