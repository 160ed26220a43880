import { rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { datasetVersionOf } from '../../../src/catalog/version/manifest.js';
import { verifyStore } from '../../../src/engine/admin/verify.js';
import { Random } from '../../soak/random.js';
import { swayedCosts } from '../../support/property.js';
import { orphanRuns } from '../../support/records.js';
import { TestStore, times } from '../../support/store.js';
import { shareOneWorker } from '../histories/run.js';
import { ALL_PATHS, Coverage } from './coverage.js';
import { DIMENSIONS, EventSource, sdlOf, TICK_MS } from './events.js';
import { Oracle } from './oracle.js';
import { askAnswer, askPages, drawQuestion, someOf } from './questions.js';
import { load, resendEveryId, STEPS } from './steps.js';

const { SEED = '1', RUNS = '1' } = process.env;
const QUESTIONS_PER_STEP = 2;
const PAGES_MAX = 3;

/** The first histories follow these scripts, so that a short run is sure to meet each hard case. */
const SCRIPTS = [
  {
    definition: { granularity: 'MILLISECOND', hasIds: true, hasRetention: true, indexes: [], customers: 900 },
    settings: { rollupShare: 0.5, inlineRows: 1000 },
    partitioning: {},
    steps: 'replace replace restart ingest waitADay erase compact restart load waitADay ingest',
  },
  {
    definition: { granularity: 'MILLISECOND', hasIds: false, indexes: [['region', 'model'], ['apiKey']] },
    settings: { rollupShare: 3, globalTableRows: 300, inlineRows: 1e6 },
    partitioning: { targetRows: 400 },
    steps: 'ingest replace loadReplacing replace restart compact',
  },
  {
    definition: { granularity: 'SECOND', hasIds: true, indexes: [['status']] },
    settings: { rollupShare: 0.2, inlineRows: 1e6 },
    steps: 'load replace ingest replace maintain erase load',
  },
];
const STEP_MIX = [...Object.keys(STEPS), 'replace', 'replace', 'replace', 'ingest', 'load'];

function drawScript(random) {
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
    },
    steps: times(12, () => random.pick(STEP_MIX)).join(' '),
  };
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
}

async function expectIntact({ store }) {
  await store.reopen();
  await store.engine.writer().services.sweeper.idle();
  expect(await orphanRuns(store.engine)).toEqual([]);
  expect((await verifyStore(store.engine.catalog)).problems).toEqual([]);
  expect(store.failures).toEqual([]);
}

async function play(number, coverage) {
  const random = new Random(SEED, number);
  const drawn = drawScript(random);
  const script = SCRIPTS[number] ?? drawn;
  const definition = { ...drawn.definition, ...script.definition };
  const settings = { ...drawn.settings, ...script.settings };
  // Most events lie on both sides of the start of a month, or of 1970.
  vi.setSystemTime(random.pick(['2030-05-03T07:00:00Z', '1970-01-03T07:00:00Z']));
  const adjustCost = swayedCosts(random.below(2 ** 30));
  const store = await TestStore.open({ ...settings, sdl: sdlOf(definition), adjustCost });
  const world = {
    ...{ ...definition, random, store, coverage, tickMs: TICK_MS[definition.granularity] },
    ...{ oracle: new Oracle(), source: new EventSource(random, definition), removals: [], log: [] },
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
      await STEPS[step](world);
      await expectAnswers(world);
    }
    await resendEveryId(world);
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

test(
  'a usage log agrees with a brute-force count through any plan, removal and rewrite',
  async () => {
    onTestFinished(() => vi.useRealTimers());
    shareOneWorker();
    const coverage = new Coverage();
    for (let number = 0; number < SCRIPTS.length * RUNS; number++) await play(number, coverage);
    // A short run of another seed may miss a path by chance.
    const required = process.env.SEED === undefined || RUNS >= 10 ? ALL_PATHS : [];
    expect(
      required.filter((path) => !coverage.counts[path]),
      'paths that no history took',
    ).toEqual([]);
  },
  120_000 * Math.max(1, RUNS),
);
