// The history steps other than loads. Each runs on the store, checks the outcome and updates the oracle.
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { exportText } from '../../../src/engine/admin/export.js';
import * as loadSteps from './load-steps.js';
import { isInScope } from './oracle.js';

const RESULT_FIELDS = { ingest: 'accepted duplicates', replace: 'removed added', erase: 'removed' };
const ARGUMENT_TYPES = {
  events: '[EventInput!]!',
  key: 'String',
  where: 'EventFilter!',
  timestampFrom: 'Timestamp!',
  timestampTo: 'Timestamp!',
};

const KEY_CONFLICT = expect.stringContaining('was already used with other events');

/** Returns the mutation's result, or its error message. */
async function mutate({ store, log }, name, variables) {
  const given = Object.keys(variables).filter((argument) => variables[argument] !== undefined);
  const mutation = `mutation (${given.map((argument) => `$${argument}: ${ARGUMENT_TYPES[argument]}`)}) {
    ${name}(${given.map((argument) => `${argument}: $${argument}`)}) { ${RESULT_FIELDS[name]} } }`;
  const { data, errors } = await store.request(mutation, variables);
  const outcome = errors?.[0].message ?? data[name];
  log.push(`  ${JSON.stringify(outcome)}`);
  return outcome;
}

/** A condition on a dimension that is not defined yet is applied to `text` instead. */
function scopeOf(definition, { range, condition }) {
  return {
    range,
    condition: condition && !definition.has(condition.role) ? { ...condition, role: 'text' } : condition,
  };
}

function scopeVariables(definition, { range = [], condition }) {
  const [timestampFrom, timestampTo] = range.map((tick) => definition.timeOf(tick));
  const comparison = condition && { [definition.names[condition.role]]: { eq: condition.value } };
  return { timestampFrom, timestampTo, where: condition?.isNegated ? { not: comparison } : comparison };
}

async function ingest(world, step) {
  const { oracle, definition } = world;
  const { records } = world.batches[step.batch];
  const reordered = [...records.slice(step.rotation), ...records.slice(0, step.rotation)];
  const key = step.key === 'own' ? `mutation-${step.batch}` : step.key;
  const sent = reordered.map((record) => definition.toEventInput(record));
  const outcome = await mutate(world, 'ingest', { events: sent, key });

  const events = reordered.map((record) => oracle.toEvent(record));
  if (definition.has('fee') && events.some(({ fee }) => fee === null))
    return expect(outcome, 'a mutation without a required field').toEqual(expect.stringContaining('Int!'));
  if (events.some(({ id }) => id?.trim() === ''))
    return expect(outcome, 'a mutation with a blank id').toEqual(expect.stringContaining('empty or blank'));
  const use = oracle.useKey(key, events);
  const added = use === 'new' ? oracle.newAmong(events) : [];
  oracle.add(added);
  const counts = { accepted: added.length, duplicates: events.length - added.length };
  expect(outcome, 'a mutation').toEqual(use === 'conflict' ? KEY_CONFLICT : counts);
}

/** With a key, the replacement is sent twice. */
async function replace(world, step) {
  const { oracle, definition } = world;
  const scope = scopeOf(definition, step);
  const events = step.rows
    .map((row) => oracle.toEvent({ ...row, id: `e-${row.id}`, time: definition.timeOf(row.tick) }))
    .filter((event) => isInScope(event, scope));
  const sent = events.map((event) => definition.toEventInput(event));
  const key = step.isKeyed ? `replacement-${world.log.length}` : undefined;
  const send = () => mutate(world, 'replace', { events: sent, key, ...scopeVariables(definition, scope) });
  expect(await send(), 'a replacement').toEqual({ removed: world.remove(scope), added: events.length });
  oracle.add(events);
  if (key) expect(await send(), 'a retried replacement').toEqual({ removed: 0, added: 0 });
}

async function erase(world, step) {
  const scope = scopeOf(world.definition, step);
  const outcome = await mutate(world, 'erase', scopeVariables(world.definition, scope));
  expect(outcome, 'an erasure').toEqual({ removed: world.remove(scope) });
}

function restart({ store, storeOptions }) {
  return store.reopen(storeOptions);
}

function redefine(world, { gains }) {
  for (const part of gains) world.definition.gain(part);
  return restart(world);
}

function compact({ store }) {
  return store.query('mutation { compact { __typename } }');
}

async function loadExport(world, { format }) {
  const exported = await text(exportText(world.store.engine, { format }));
  await world.withStore(async (copy) => {
    await copy.loadFiles([copy.file(exported, `export.${format}`)]);
    await world.expectAnswers(copy);
  });
}

export const STEPS = { ...loadSteps, ingest, replace, erase, restart, redefine, compact, export: loadExport };
