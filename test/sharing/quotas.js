// Quotas, against other processes' writes. `newStore` is as in suite.js.
import { expect, test } from 'vitest';
import { KEYS } from '../../src/catalog/keys.js';
import { dataset } from '../support/server.js';
import { times } from '../support/store.js';
import { joinNodes, writes } from './support.js';

async function spend(node, tokens, most) {
  const { errors } = await node.request(`mutation {
    ingest(events: [{ timestamp: 1, tokens: ${tokens} }], quotas: [{ sum: { tokens: ${most} } }]) { accepted } }`);
  return errors?.[0].extensions.code ?? 'stored';
}

export function testQuotas(newStore) {
  const nodes = async (id) =>
    joinNodes(await newStore(), 2, {
      sdl: dataset(`${id} tokens: Int @measure`),
      leaseMs: 60_000,
      stalenessMs: 3_600_000,
    });

  test.each(['', 'id: ID @eventId'])('racing writers at two processes stop exactly at a quota (%s)', async (id) => {
    const both = await nodes(id);
    const writer = async (node) => {
      for (let stored = 0; ; stored++) {
        const outcome = await spend(node, 1000, 100_000);
        if (outcome !== 'stored') return { outcome, stored };
      }
    };
    const ends = await Promise.all(times(16, (index) => writer(both[index % 2])));
    expect(new Set(ends.map(({ outcome }) => outcome))).toEqual(new Set(['QUOTA_EXCEEDED']));
    expect(ends.reduce((sum, { stored }) => sum + stored, 0)).toBe(100);
    expect(await (await both[0].another()).getCount('', 'sum { tokens }')).toEqual({ sum: { tokens: 100_000 } });
  });

  test('a mutation that was within its quota is judged again if another commits first', async () => {
    const [a, b] = await nodes('');
    const reached = a.pause.at(writes(KEYS.log));
    const late = spend(a, 6, 10);
    await reached;
    expect(await spend(b, 6, 10)).toBe('stored');
    a.pause.resume();
    expect(await late).toBe('QUOTA_EXCEEDED');
  });
}
