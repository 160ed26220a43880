// Plays one history of usage events, and compares the store with the oracle after each step.
import { rmSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { datasetVersionOf } from '../../../src/catalog/version/manifest.js';
import { verifyStore } from '../../../src/engine/admin/verify.js';
import { Random } from '../../soak/random.js';
import { swayedCosts } from '../../support/property.js';
import { orphanRuns, recordsUnder } from '../../support/records.js';
import { TestStore, times } from '../../support/store.js';
import { CORRECTION_STEPS, dropSnapshot } from './correction-steps.js';
import { DIMENSIONS, EventSource, sdlOf, TICK_MS, toInput } from './events.js';
import { expectLevels } from './gauges.js';
import { Oracle } from './oracle.js';
import {
  askAnswer,
  askEvents,
  askPages,
  drawFields,
  drawFilter,
  drawQuestion,
  someOf,
  withFigures,
} from './questions.js';
import { load, resendEveryId, STEPS } from './steps.js';

const { SEED = '1' } = process.env;
const QUESTIONS_PER_STEP = 2;
const PAGES_MAX = 3;

const STEP_MIX = [...Object.keys(STEPS), 'replace', 'replace', 'replace', 'ingest', 'load'];

const CORRECTION_MIX = [...Object.keys(STEPS), ...Object.keys(CORRECTION_STEPS), 'void', 'void', 'amend', 'snapshot'];

function drawScript(random, mix) {
  const index = () => (random.below(6) === 0 ? DIMENSIONS.toReversed() : someOf(random, DIMENSIONS, 3));
  return {
    definition: {
      granularity: random.pick(['MILLISECOND', ...Object.keys(TICK_MS)]),
      hasIds: random.below(4) > 0,
      hasRetention: random.below(3) === 0,
      indexes: [...new Map(times(random.below(3), index).map((on) => [on.join(), on])).values()],
      customers: random.pick([3, 300, 900]),
    },
    settings: {
      blockRows: random.pick([16, 100, 1024]),
      rollupShare: random.pick([undefined, 0.2, 0.5, 3, 50]),
      inlineRows: random.pick([0, 500, 1e6, 1e6]),
      globalTableRows: random.pick([undefined, 300]),
      splitBytes: random.pick([60_000, undefined]),
      cacheBytes: random.pick([1, 1e5, 1e8, 1e8]),
      sliceReadingsMax: 300,
      summaryLagMs: 0,
    },
    steps: times(12, () => random.pick(mix)).join(' '),
  };
}

/** Events that share a tick and an id may come in any order, so only their keys are compared in order. */
async function expectEvents({ store, oracle, tickMs, random }, question) {
  const newestFirst = random.below(2) === 0;
  const all = oracle.listing(question, tickMs).map(toInput);
  const wanted = (newestFirst ? all.toReversed() : all).slice(0, PAGES_MAX * question.first);
  const { events, hasMore } = await askEvents(store, question, newestFirst, PAGES_MAX);
  const keysOf = (list) => list.map(({ timestamp, id }) => [timestamp, id]);
  const asked = `events of ${JSON.stringify({ ...question, newestFirst })}`;
  expect([keysOf(events), hasMore], asked).toEqual([keysOf(wanted), all.length > wanted.length]);
  const unlisted = all.map((event) => JSON.stringify(event));
  for (const event of events) {
    const position = unlisted.indexOf(JSON.stringify(event));
    expect(position, `${JSON.stringify(event)} among the ${asked}`).not.toBe(-1);
    unlisted.splice(position, 1);
  }
}

/** Asks a snapshot, or else the current version, with a filter that may name ids and measures. */
async function expectKept(world, asOf) {
  const { store, random } = world;
  const asked = { ...world, oracle: world.snapshots.get(asOf)?.oracle ?? world.oracle };
  const where = random.below(4) > 0 ? drawFilter(asked, drawFields(world)) : undefined;
  const question = withFigures(asked, { ...drawQuestion(asked), where, asOf });
  expect(await askAnswer(store, question), JSON.stringify(question)).toEqual(asked.oracle.answer(question));
  expect(await askPages(store, question, 2), JSON.stringify(question)).toEqual(asked.oracle.pages(question, 2));
  if (world.hasIds) await expectEvents(asked, question);
  await expectLevels(asked, asOf);
}

/** Checks every snapshot in full, and then drops them. */
async function expectSnapshots(world) {
  const { store, snapshots } = world;
  expect((await verifyStore(store.engine.catalog)).problems).toEqual([]);
  expect((await store.query('{ snapshots { name erased } }')).snapshots).toEqual(
    Array.from(snapshots, ([name, { erased }]) => ({ name, erased })),
  );
  for (const [asOf, { oracle }] of [...snapshots]) {
    const whole = { ...drawQuestion(world), where: undefined, fromMs: undefined, toMs: undefined, first: 10_000, asOf };
    expect(await askAnswer(store, whole), asOf).toEqual(oracle.answer(whole));
    if (world.hasIds) await expectEvents({ ...world, oracle }, whole);
    await expectKept(world, asOf);
    await dropSnapshot(world, asOf);
  }
}

async function expectAnswers(world, questions = QUESTIONS_PER_STEP) {
  const { store, oracle, tickMs } = world;
  const ticks = oracle.events.map(({ timeMs }) => Math.floor(timeMs / tickMs));
  const [first, last] = [Math.min, Math.max].map((extreme) =>
    ticks.length > 0 ? new Date(tickMs * extreme(...ticks)).toISOString() : null,
  );
  expect((await store.query('{ dataset { total first last } }')).dataset).toEqual({ total: ticks.length, first, last });
  for (const question of times(questions, () => drawQuestion(world))) {
    const asked = JSON.stringify(question);
    expect(await askAnswer(store, question), asked).toEqual(oracle.answer(question));
    expect(await askPages(store, question, PAGES_MAX), asked).toEqual(oracle.pages(question, PAGES_MAX));
    // Only this can be answered by the rollup that has no dimensions.
    const unfiltered = { ...question, where: undefined, aggregates: { max: ['cost'] } };
    expect(await askAnswer(store, unfiltered), `unfiltered ${asked}`).toEqual(oracle.answer(unfiltered));
  }
  if (!world.corrects) return;
  await expectKept(world);
  if (world.snapshots.size > 0) await expectKept(world, world.random.pick([...world.snapshots.keys()]));
}

async function expectIntact({ store }) {
  await store.reopen();
  await store.engine.writer().services.sweeper.idle();
  expect(await orphanRuns(store.engine)).toEqual([]);
  expect(await recordsUnder(store.engine.catalog.store, 'held')).toEqual([]);
  expect((await verifyStore(store.engine.catalog)).problems).toEqual([]);
  expect(store.failures).toEqual([]);
}

/** Without a `script`, or for what it leaves out, the seed decides. With `corrects`, the steps include corrections, snapshots and quotas, and some measures are gauges. */
export async function play(number, coverage, given, { corrects = false } = {}) {
  const random = new Random(SEED, number);
  const drawn = drawScript(random, corrects ? CORRECTION_MIX : STEP_MIX);
  const script = given ?? drawn;
  const definition = { ...drawn.definition, ...script.definition, hasGauges: corrects };
  const settings = { ...drawn.settings, ...script.settings };
  // Most events lie on both sides of the start of a month, or of 1970.
  vi.setSystemTime(random.pick(['2030-05-03T07:00:00Z', '1970-01-03T07:00:00Z']));
  const adjustCost = swayedCosts(random.below(2 ** 30));
  const store = await TestStore.open({ ...settings, sdl: sdlOf(definition), adjustCost });
  const world = {
    ...{ ...definition, random, store, coverage, tickMs: TICK_MS[definition.granularity] },
    ...{ oracle: new Oracle(), source: new EventSource(random, definition), removals: [], log: [] },
    ...{ corrects, loads: [], snapshots: new Map() },
    get runs() {
      return datasetVersionOf(store.engine.catalog.current, 'Event').runs;
    },
  };
  coverage.tickMs = world.tickMs;
  try {
    await load(world, 1500, script.partitioning);
    await expectAnswers(world, 3 * QUESTIONS_PER_STEP);
    for (const step of script.steps.split(' ')) {
      world.log.push(step);
      await (STEPS[step] ?? CORRECTION_STEPS[step])(world);
      await expectAnswers(world, corrects ? 1 : QUESTIONS_PER_STEP);
    }
    await resendEveryId(world);
    await expectSnapshots(world);
    await expectIntact(world);
  } catch (error) {
    error.message += `\nHistory ${number} of seed ${SEED}: ${JSON.stringify({ definition, settings })}\n${world.log.join('\n')}`;
    throw error;
  }
  // A long run makes hundreds of stores in one test.
  await store.close();
  rmSync(store.folder, { recursive: true });
  Object.assign(store, { engine: undefined, graphql: undefined });
}
