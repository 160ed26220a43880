// The `erase` mutation, which removes events from answers and then from disk.

import type { Author } from '../../model/change.js';
import { readFilter } from '../../model/filter/filter-input.js';
import { readExactRange, type TimeBounds } from '../../model/time/time-range.js';
import { badInput, pluralize, TallyError } from '../../util/errors.js';
import { BuildContext } from '../build/build-context.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { type ChangeResult, findRemovable, resultOf } from './change-request.js';

const WAIT_FOR_READERS_MS = 60_000;

export interface EraseRequest extends TimeBounds, Author {
  readonly tenant?: string;
  readonly where: unknown;
  readonly dryRun?: boolean;
}

/**
 * Waits until everything that was removed up to the erasure is swept, then reclaims its disk space. Runs that earlier
 * compactions replaced may hold the erased events too.
 */
async function purge({ services, compactor }: DatasetWriter, removed: number): Promise<void> {
  const { catalog, sweeper, closing } = services;
  const { erasedAt } = catalog.state.root.value;
  // A merge of other runs retains the version from before the erasure, and may take longer than readers are given.
  await compactor.idle();
  const deadlineMs = performance.now() + WAIT_FOR_READERS_MS;
  await catalog.until(async () => {
    await sweeper.sweep();
    if (await sweeper.isSweptThrough(erasedAt)) return true;
    if (performance.now() < deadlineMs) return false;
    throw new TallyError(
      'UNAVAILABLE',
      `The erasure took ${pluralize(removed, 'event')} from answers but not yet from disk, which an export or backup is still reading. ` +
        'Run the same erase again when it has ended.',
    );
  }, closing);
  await catalog.store.reclaim();
}

export async function eraseEvents(writer: DatasetWriter, request: EraseRequest): Promise<ChangeResult> {
  const { dataset, services } = writer;
  if (request.where === undefined || request.where === null) throw badInput('erase needs a where. Give a filter.');
  const scope = { filter: readFilter(dataset, { where: request.where }), range: readExactRange(dataset, request) };
  await writer.reader.checkAnswerable(dataset, scope, request.tenant);
  const removed = request.dryRun
    ? (await findRemovable(writer, scope)).removed
    : await writer.replacer.replace(
        'erase',
        scope,
        (commit) => BuildContext.use(services, dataset, {}, (context) => commit(context, {})),
        { change: { kind: 'ERASE', subject: request.subject } },
      );
  // Purge even if nothing matched: an earlier erasure may have been interrupted before this step.
  if (!request.dryRun) await purge(writer, removed);
  return resultOf(writer, removed, 0);
}
