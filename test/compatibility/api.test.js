import { readFileSync } from 'node:fs';
import { buildSchema, findBreakingChanges, findDangerousChanges, printSchema } from 'graphql';
import { expect, test } from 'vitest';
import { parseDefinition } from '../../src/model/schema/definition.js';
import { buildApi } from '../../src/server/graphql/schema/api.js';
import { API_FILE, SDL } from './baseline.js';

const baseline = buildSchema(readFileSync(API_FILE, 'utf8'));
const current = printSchema(buildApi(parseDefinition(SDL, 'the baseline')));

/** A changed default breaks no query, but changes its answer. */
function breakingChanges(sdl) {
  const api = buildSchema(sdl);
  const defaults = findDangerousChanges(baseline, api).filter(({ type }) => type === 'ARG_DEFAULT_VALUE_CHANGE');
  return [...findBreakingChanges(baseline, api), ...defaults].map(({ description }) => description);
}

test('the API breaks no client of the baseline', () => {
  expect(breakingChanges(current)).toEqual([]);
});

test.each([
  ['otherTotal:', 'rest:', 'EventGroups.otherTotal was removed.'],
  ['total: SafeInt!', 'total: SafeInt', 'EventCount.total changed type from SafeInt! to SafeInt.'],
  [
    'Weekday = MONDAY',
    'Weekday = SUNDAY',
    'Query.getCount arg weekStart has changed defaultValue from MONDAY to SUNDAY.',
  ],
])('changing "%s" to "%s" would be noticed', (before, after, description) => {
  expect(breakingChanges(current.replaceAll(before, after))).toContain(description);
});
