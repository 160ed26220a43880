import fc from 'fast-check';
import { test } from 'vitest';
import { check } from '../../support/property.js';
import { histories } from './generate.js';
import { play, shareOneWorker } from './run.js';

const HISTORIES_PER_MIX = 10;
const TIMEOUT_MS = 120_000 * Math.max(1, Number(process.env.RUNS ?? 1));

/**
 * The weight of each kind of step. Mixes are skewed because an even one rarely hits a bug that needs three particular
 * steps.
 */
const MIXES = {
  'interrupted and repeated loads': { interrupt: 5, load: 5, loadSeveral: 1, redefine: 2, ingest: 1 },
  'loads around removals': {
    load: 6,
    interrupt: 2,
    loadSeveral: 1,
    erase: 3,
    replace: 1,
    loadReplacing: 1,
    redefine: 1,
  },
  'changes of definition': { redefine: 3, interrupt: 3, load: 6, erase: 4 },
  'mutations and exports': { ingest: 6, load: 2, redefine: 1, compact: 1, replace: 1, export: 2 },
  'every kind of step': {
    ...{ ingest: 3, load: 5, interrupt: 3, loadSeveral: 1, loadReplacing: 1, replace: 1, erase: 2 },
    ...{ redefine: 2, restart: 1, compact: 1, export: 1 },
  },
};

test.for(Object.keys(MIXES))('the store agrees with the oracle through %s', { timeout: TIMEOUT_MS }, (mix) => {
  shareOneWorker();
  return check(fc.asyncProperty(histories(MIXES[mix]), play), HISTORIES_PER_MIX, { endOnFailure: true });
});
