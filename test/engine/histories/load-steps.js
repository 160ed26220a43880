// The history steps that load files and pipes. Each runs on the store, checks the outcome and updates the oracle.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect } from 'vitest';
import { fileInput } from '../../../src/sources/io/inputs.js';
import { textOf } from './batches.js';

const publishing = (publishEvery) => publishEvery && { publish: 'EARLY', publishEvery };

/** `via` is 'pipe', 'file' for the input's usual path, or 'copy' for a path that is new. */
function deliver({ store, definition, log }, { batch, folder }, via, badRowAt) {
  const text = textOf(batch, definition, badRowAt);
  if (via === 'pipe') return { name: 'a pipe', open: () => Readable.from([Buffer.from(text)]) };
  const folderName = folder === undefined ? '' : `${definition.names.tenant}=${encodeURIComponent(folder)}`;
  const parent = join(store.folder, via === 'copy' ? `copy-${log.length}` : 'files', folderName);
  const path = join(parent, `${batch.number}.${batch.format}`);
  mkdirSync(parent, { recursive: true });
  writeFileSync(path, text);
  return fileInput(path);
}

/** Returns the load's result, or `{ error }`. */
async function submit({ store: { engine }, log }, deliveries, options, request) {
  const inputs = await Promise.all(deliveries);
  const { outcome } = engine.loads.submit(engine.writer(), { inputs, options, ...request });
  const result = await outcome.catch((error) => ({ error }));
  log.push(`  ${result.error?.message ?? JSON.stringify(result)}`);
  return result;
}

function expectRefusal({ error }, inputs) {
  const causes = ['have been removed since', ...(inputs.every((input) => input.isReadable) ? [] : ['no column'])];
  expect(error?.message ?? 'accepted', 'a load that must be refused').toMatch(new RegExp(causes.join('|')));
}

function checkOutcome(world, result, inputs, isPipe) {
  const refusals = inputs.map((input) => world.refusal(input, isPipe));
  if (refusals.includes('always') || (result.error && refusals.includes('maybe'))) return expectRefusal(result, inputs);
  expect(result.error?.message, 'a load that must be accepted').toBeUndefined();
  const added = inputs.reduce((sum, input) => sum + input.finish(), 0);
  expect(result.events, 'the events that a load added').toBe(added);
}

/**
 * A pipe has no folder, so the store matches it to any file with the same bytes, and it adds nothing once those files
 * are fully loaded. Returns false, without loading, if that is not the case here.
 */
async function pipeWithoutFolder(world, input, publishEvery) {
  const copies = world.loadedCopiesOf(input);
  if (copies.length === 0 || !copies.every(({ isFinished }) => isFinished)) return false;
  const result = await submit(world, [deliver(world, input, 'pipe')], { ...publishing(publishEvery) });
  // The pipe's rows have a null tenant, so the store cannot tell which of them a filter on tenants has removed.
  const mayBeRefused = world.hasRemovedBy('tenant') || copies.some((copy) => copy.refusal(true) !== 'never');
  if (result.error && mayBeRefused) {
    expectRefusal(result, copies);
    return true;
  }
  expect(result, 'a pipe of a loaded file').toMatchObject({ events: 0 });
  for (const copy of copies) copy.acceptLosses();
  // Where every event has an id, an early pipe is not skipped. It is loaded as duplicates, and remembered.
  if (result.skipped.length === 0) world.input({ batch: input.batch.number }).finish();
  return true;
}

/** An input that takes a field from its folder must come as a file. */
const deliveryFor = (input, via) => (via === 'pipe' && input.folder !== undefined ? 'file' : via);

export async function load(world, step) {
  const input = world.input(step.input);
  const via = deliveryFor(input, step.via);
  if (via !== step.via && (await pipeWithoutFolder(world, input, step.publishEvery))) return;
  const options = { key: input.key, ...publishing(step.publishEvery) };
  checkOutcome(world, await submit(world, [deliver(world, input, via)], options), [input], via === 'pipe');
}

export async function loadSeveral(world, step) {
  const inputs = [...new Set(step.inputs.map((named) => world.input(named)))].filter(({ key }) => key === undefined);
  if (inputs.length === 0) return;
  const deliveries = inputs.map((input) => deliver(world, input, 'file'));
  checkOutcome(world, await submit(world, deliveries, {}), inputs, false);
}

function cancelOncePublished(events) {
  const cancel = new AbortController();
  const onProgress = ({ eventsPublished }) => eventsPublished >= events && cancel.abort(new Error('Cancelled.'));
  return { signal: cancel.signal, onProgress };
}

/** A load that stops at a bad row, which later loads find corrected, or that is cancelled. */
export async function interrupt(world, step) {
  const input = world.input(step.input);
  const via = deliveryFor(input, step.via);
  const rows = input.records.length;
  // A file that is edited after it was loaded is a new file, so a finished one gets no bad row.
  const hasBadRow = step.cause === 'bad row' && (via === 'pipe' || !input.isFinished);
  const badRowAt = hasBadRow ? 1 + (step.afterRows % (rows - 1)) : undefined;
  const options = { key: input.key, ...publishing(step.publishEvery) };
  const request = hasBadRow ? {} : cancelOncePublished(1 + (step.afterRows % 2));
  const result = await submit(world, [deliver(world, input, via, badRowAt)], options, request);
  if (hasBadRow) expect(result.error, 'a load with a bad row').toBeDefined();
  if (hasBadRow && input.isFinished) return;
  if (!/^Cancelled|is not a time/.test(result.error?.message))
    return checkOutcome(world, result, [input], via === 'pipe');
  if (!step.publishEvery || input.refusal(via === 'pipe') === 'always') return;

  // An early load may stop after any row, so infer the row from the store's total. The check of the answers that
  // follows each step confirms it.
  const added = (await world.store.getCount('')).total - world.oracle.events.length;
  const ends = Array.from({ length: (badRowAt ?? rows) + 1 }, (_, end) => end);
  const end = ends.findLast((candidate) => world.oracle.newAmong(input.pending(candidate)).length === added);
  expect(end, `the row at which an early load has added ${added} events`).toBeDefined();
  input.publish(end);
}

/** Replaces the ticks that the input spans. */
export async function loadReplacing(world, step) {
  const input = world.input(step.input);
  if (!input.isReadable || input.key !== undefined) return;
  const ticks = input.records.map(({ tick }) => tick);
  const range = [Math.min(...ticks), Math.max(...ticks) + 1];
  const replace = range.map((tick) => world.definition.timeOf(tick)).join('/');
  const result = await submit(world, [deliver(world, input, deliveryFor(input, step.via))], { replace });
  const removed = world.remove({ range });
  input.startOver();
  expect(result, 'a replacing load').toMatchObject({ removed, events: input.finish({ checksIds: false }) });
}
