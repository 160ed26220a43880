// Records which of the engine's paths the histories took, so that a change to a default or a cost cannot quietly
// leave one of them untested.
import { onTestFinished } from 'vitest';
import { PAGE_VALUES } from '../../../src/columnar/encoding/dictionary-pages.js';
import { WorkerPool } from '../../../src/ingest/build/worker-pool.js';
import { Planner } from '../../../src/query/plan/planner.js';
import { DAY_MS, HOUR_MS } from './events.js';

const ROLLUPS = {
  [HOUR_MS / 4]: 'a rollup by quarter hour',
  [HOUR_MS]: 'a rollup by hour',
  [DAY_MS]: 'a rollup by day',
};

export const ALL_PATHS = [
  'a walk of the primary order',
  'a scan of the primary order',
  'a walk of the time order',
  'a scan of the time order',
  'a walk of a declared index',
  ...Object.values(ROLLUPS).flatMap((rollup) => [`a walk of ${rollup}`, `${rollup} with ragged ends`]),
  ...['the primary order', 'the time order', 'a declared index', 'a rollup by hour', 'a rollup by day'].map(
    (index) => `${index} beside a tombstone`,
  ),
  'a run with several tombstones',
  'a run with several segments',
  'an index with several tables',
  'a dictionary with several pages',
  'an inline build',
  'a build on a worker',
  'compaction of tombstones',
  'a restart with tombstones',
  'a restart with retired ids',
  ...['replacement', 'erasure', 'expiry'].map((cause) => `an id that outlives its event's ${cause}`),
  'an id that is sent again after its window',
];

/** A spy would keep the arguments of every call. */
function observe(prototype, name, onCall) {
  const method = prototype[name];
  prototype[name] = function (...args) {
    const result = method.apply(this, args);
    onCall(args, result);
    return result;
  };
  onTestFinished(() => {
    prototype[name] = method;
  });
}

export class Coverage {
  /** How often each path was taken. */
  counts = {};
  /** That of the store that is being queried. */
  tickMs = 1;

  constructor() {
    observe(Planner.prototype, 'planRun', ([run], { reads }) => this.#notePlan(run, reads));
    observe(WorkerPool.prototype, 'run', ([{ name }, isInline]) => {
      if (name === 'merge') this.note(isInline ? 'an inline build' : 'a build on a worker');
    });
  }

  note(path) {
    this.counts[path] = (this.counts[path] ?? 0) + 1;
  }

  #nameOf({ indexes }, index) {
    if (index === indexes[0]) return 'the primary order';
    if (index.stepTicks > 1) return ROLLUPS[index.stepTicks * this.tickMs];
    if (index.on.length > 0) return 'a declared index';
    return index.carries.length > 0 ? 'the time order' : 'a rollup by tick';
  }

  #notePlan(run, reads) {
    const { tombstones, segments } = run;
    for (const { index, path } of reads) {
      const name = this.#nameOf(run, index);
      this.note(`a ${path.needsRows ? 'scan' : 'walk'} of ${name}`);
      if (tombstones.length > 0) this.note(`${name} beside a tombstone`);
      else if (index.stepTicks > 1 && reads.at(-1).index.stepTicks === 1) this.note(`${name} with ragged ends`);
      if (tombstones.length > 1) this.note('a run with several tombstones');
      if (segments.length > 1) this.note('a run with several segments');
      if (!index.isPerSegment && index.tables.length > 1) this.note('an index with several tables');
      const isPaged = ({ dimension, size }) => size > 2 * PAGE_VALUES && path.on.includes(dimension);
      if (index.isPerSegment && segments[0].dictionaries.some(isPaged)) this.note('a dictionary with several pages');
    }
  }
}
