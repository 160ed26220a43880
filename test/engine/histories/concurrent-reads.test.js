import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { replaceEvents } from '../../../src/ingest/delete/replace-events.js';
import * as model from '../../support/model.js';
import { check } from '../../support/property.js';
import { orphanRuns } from '../../support/records.js';
import { TestStore } from '../../support/store.js';

const EARLY_ROWS = 15;
const some = model.events(40);
const step = fc.oneof(
  { arbitrary: fc.record({ kind: fc.constant('ingest'), events: some }), weight: 3 },
  fc.record({ kind: fc.constant('load'), events: some, options: model.partitioning, isEarly: fc.boolean() }),
  fc.record({
    kind: fc.constant('replace'),
    events: some,
    meanwhile: some,
    range: model.range,
    where: fc.option(model.filter, { nil: undefined }),
  }),
  fc.record({ kind: fc.constant('reload'), events: some, range: model.range, options: model.partitioning }),
  fc.record({ kind: fc.constant('compact'), meanwhile: some }),
  fc.record({ kind: fc.constant('restart') }),
);

/** Returns the function that runs a step, and every state that a reader may see meanwhile, with the final one last. */
function planStep(store, before, { kind, events = [], meanwhile = [], range = [], where, options, isEarly }, key) {
  const isReplaced = (event) => model.isWithin(event, ...range) && model.matches(event, where);
  const incoming = events.filter(isReplaced);
  const replaced = [...before.filter((event) => !isReplaced(event)), ...incoming];
  const expectRemoved = ({ removed }) => expect(removed).toBe(before.filter(isReplaced).length);
  const alongside = (work) => Promise.all([work, store.ingest(meanwhile)]);
  switch (kind) {
    case 'ingest':
      return { states: [[...before, ...events]], run: () => store.ingest(events) };
    case 'load': {
      const ends = isEarly ? [EARLY_ROWS, 2 * EARLY_ROWS, Infinity] : [Infinity];
      const publishing = isEarly && { publish: 'EARLY', publishEvery: EARLY_ROWS };
      return {
        states: ends.map((end) => [...before, ...events.slice(0, end)]),
        run: () => store.load(events, { ...options, ...publishing, key }),
      };
    }
    case 'replace': {
      const request = { events: incoming, where, timestampFrom: range[0], timestampTo: range[1] };
      return {
        states: [replaced, [...before, ...meanwhile], [...replaced, ...meanwhile]],
        run: () => alongside(replaceEvents(store.engine.writer(), request).then(expectRemoved)),
      };
    }
    case 'reload':
      return {
        states: [replaced],
        run: () => store.load(incoming, { ...options, replace: range.join('/') }).then(expectRemoved),
      };
    default:
      return { states: [[...before, ...meanwhile]], run: () => alongside(store.engine.compact()) };
  }
}

test('while loads, mutations, replacements, compactions and restarts go on, every answer is that of one committed state', async () => {
  const everything = model.question.map((asked) => ({
    ...asked,
    where: undefined,
    bounds: [undefined, undefined],
    step: 24,
  }));
  const property = fc.asyncProperty(
    model.layout,
    fc.array(step, { minLength: 8, maxLength: 8 }),
    everything,
    model.question,
    async (layout, steps, ...questions) => {
      const store = await TestStore.open({ ...layout, compactsInBackground: true, workers: 1 });
      let state = [];
      const ask = async (asked) => (await store.query(model.QUERY, model.variablesOf(asked))).getCount;
      for (const [index, next] of steps.entries()) {
        if (next.kind === 'restart') {
          await store.reopen();
        } else {
          const { states, run } = planStep(store, state, next, String(index));
          let isRunning = true;
          const read = async (asked) => {
            let possible = [state, ...states].map((events) => model.answer(events, asked));
            while (isRunning) {
              const got = await ask(asked);
              const position = possible.findIndex((wanted) => isDeepStrictEqual(got, wanted));
              if (position < 0) expect(got).toEqual(possible.at(-1));
              // A reader never goes back to an earlier state.
              possible = possible.slice(position);
              await setImmediate();
            }
          };
          const done = run().finally(() => {
            isRunning = false;
          });
          await Promise.all([done, read(questions[index % 2])]);
          state = states.at(-1);
        }
        for (const asked of questions) expect(await ask(asked)).toEqual(model.answer(state, asked));
      }
      await store.reopen({ ...layout, compactsInBackground: false });
      await store.engine.writer().services.sweeper.idle();
      expect(await orphanRuns(store.engine)).toEqual([]);
      expect(store.failures).toEqual([]);
      await store.close();
    },
  );
  await check(property, 7, { endOnFailure: true });
});
