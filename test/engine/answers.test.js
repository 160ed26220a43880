import fc from 'fast-check';
import { expect, test } from 'vitest';
import { datasetVersionOf } from '../../src/catalog/version/manifest.js';
import { RunList } from '../../src/catalog/version/run-list.js';
import { readSelection } from '../../src/query/plan/selection.js';
import { CountResult } from '../../src/query/result/count-result.js';
import { Session } from '../../src/query/session.js';
import * as model from '../support/model.js';
import { check } from '../support/property.js';
import { TestStore } from '../support/store.js';

const writes = fc.array(fc.record({ events: model.events(120), options: fc.option(model.partitioning, { freq: 3 }) }), {
  minLength: 1,
  maxLength: 4,
});

/** Applies the writes and returns all their events. A write with options is a load, and one without is a mutation. */
async function fill(store, list) {
  for (const [index, { events, options }] of list.entries()) {
    await (options ? store.load(events, { ...options, key: String(index) }) : store.ingest(events));
  }
  return list.flatMap(({ events }) => events);
}

async function pageThrough(store, asked) {
  const query = `query($where: EventFilter, $from: Timestamp, $to: Timestamp, $by: [EventDimension!]!, $orderBy: EventOrder, $first: Int, $after: String) {
    getCount(where: $where, timestampFrom: $from, timestampTo: $to) {
      groups(by: $by, orderBy: $orderBy, first: $first, after: $after) { nodes { key { ${model.DIMENSIONS} } total } pageInfo { hasNextPage endCursor } }
    }
  }`;
  const nodes = [];
  for (let after, hasMore = true; hasMore; ) {
    const { groups } = (await store.query(query, { ...model.variablesOf(asked), after })).getCount;
    nodes.push(...groups.nodes);
    ({ hasNextPage: hasMore, endCursor: after } = groups.pageInfo);
  }
  return nodes;
}

/** The total with pruning turned off: each table is presented as a run of its own, with no bounds at all. */
async function totalWithoutPruning({ engine }, args) {
  const { runs, head } = datasetVersionOf(engine.catalog.current, 'Event');
  const open = runs.all.flatMap((run) =>
    run.indexes[0].tables.map((table, position) => ({
      ...run,
      by: 'RANGE',
      on: [],
      firstTick: -1e9,
      lastTick: 1e9,
      segments: [{ lower: [], dictionaries: run.segments[position].dictionaries }],
      indexes: [{ ...run.indexes[0], tables: [table] }],
    })),
  );
  const session = engine.openSession();
  const manifest = { ...session.manifest, datasets: new Map([['Event', { runs: new RunList(open), head }]]) };
  const unpruned = new Session(session.services, session.timeSlicer, manifest, session.budget);
  try {
    return await new CountResult(unpruned, readSelection(engine.dataset(), args)).total();
  } finally {
    unpruned.close();
    session.close();
  }
}

test('answers equal a brute-force count under any indexes, partitioning, block size, cache and mix of writes', async () => {
  const property = fc.asyncProperty(
    model.layout,
    writes,
    fc.array(model.question, { minLength: 8, maxLength: 8 }),
    async (layout, list, questions) => {
      const store = await TestStore.open({ ...layout, workers: 1 });
      const all = await fill(store, list);
      await store.engine.writer().idle();
      for (const asked of questions) {
        expect((await store.query(model.QUERY, model.variablesOf(asked))).getCount).toEqual(model.answer(all, asked));
        const chosen = model.selected(all, asked);
        const [timestampFrom, timestampTo] = asked.bounds;
        expect(await totalWithoutPruning(store, { where: asked.where, timestampFrom, timestampTo })).toBe(
          chosen.length,
        );
        if (!asked.where) continue;
        const query =
          'query($p: EventFilter!) { p: getCount(where: $p) { total } notP: getCount(where: { not: $p }) { total } all: getCount { total } }';
        const { p, notP, all: whole } = await store.query(query, { p: asked.where });
        expect([p.total + notP.total, whole.total]).toEqual([all.length, all.length]);
      }
      const [asked] = questions;
      const groups = model.rankGroups(model.selected(all, asked), asked.by, asked.orderBy);
      expect(await pageThrough(store, asked)).toEqual(
        groups.map((group) => ({ key: model.keyOf(group, asked.by), total: group.length })),
      );
      expect(store.failures).toEqual([]);
      await store.close();
    },
  );
  await check(property, 20, { endOnFailure: true });
});
