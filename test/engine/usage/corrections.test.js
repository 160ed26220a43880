import { expect, onTestFinished, test, vi } from 'vitest';
import { shareOneWorker } from '../histories/run.js';
import { Coverage } from './coverage.js';
import { play } from './play.js';

const { RUNS = '1' } = process.env;

/** The first histories follow these scripts, so that a short run is sure to meet each hard case. */
const SCRIPTS = [
  {
    definition: { granularity: 'MILLISECOND', hasIds: true, hasRetention: true, indexes: [], customers: 300 },
    settings: { rollupShare: 0.5, inlineRows: 1e6, blockRows: 100 },
    partitioning: {},
    steps:
      'ingest snapshot voidIds amend load snapshot replace void close backUp waitADay compact ingestWithQuota undo erase restart',
  },
  {
    definition: { granularity: 'MINUTE', hasIds: true, indexes: [['region', 'model']], customers: 3 },
    settings: { rollupShare: 3, inlineRows: 1e6, blockRows: 16 },
    steps: 'voidIds snapshot load loadAmending voidIds snapshot undo dropSnapshot void loadReplacing erase backUp load',
  },
  {
    definition: { granularity: 'SECOND', hasIds: false, indexes: [] },
    settings: { inlineRows: 1e6 },
    partitioning: { timeChunk: 'DAY' },
    steps: 'ingest maintain snapshot void ingestWithQuota close compact erase',
  },
];
const REQUIRED = [
  'a patched run',
  'a voided id that is amended',
  'an undone load',
  'a write into a closed period',
  'a level that retention kept',
  'a summary of levels',
];

test(
  'corrections, snapshots, gauges and quotas agree with a brute-force count through loads, compaction, retention, erasure and backups',
  async () => {
    onTestFinished(() => vi.useRealTimers());
    shareOneWorker();
    const coverage = new Coverage();
    for (let number = 0; number < SCRIPTS.length * RUNS; number++)
      await play(number, coverage, SCRIPTS[number], { corrects: true });
    const required = process.env.SEED === undefined || RUNS >= 10 ? REQUIRED : [];
    expect(
      required.filter((path) => !coverage.counts[path]),
      'paths that no history took',
    ).toEqual([]);
  },
  120_000 * Math.max(1, RUNS),
);
