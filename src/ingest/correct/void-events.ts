// The `void` mutation, which takes events out of the counts and keeps their ids from bringing them back.

import { hash } from 'node:crypto';
import { tenantPrefix } from '../../columnar/id-column.js';
import { type Author, checkReason } from '../../model/change.js';
import { hasEventConditions } from '../../model/filter/event-conditions.js';
import { storedFilterKey } from '../../model/filter/filter.js';
import { readFilter } from '../../model/filter/filter-input.js';
import { readExactRange, type TimeBounds } from '../../model/time/time-range.js';
import { badInput } from '../../util/errors.js';
import { BuildContext } from '../build/build-context.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { type ChangeResult, countRemovable, KeyUse, resultOf } from '../delete/change-request.js';
import { checkExpectation } from '../delete/replacer.js';
import { checkKey, type Sender } from '../live/event-input.js';

export interface VoidRequest extends TimeBounds, Sender, Author {
  readonly where: unknown;
  readonly expectRemoved?: number | null;
  readonly dryRun?: boolean;
}

export async function voidEvents(writer: DatasetWriter, request: VoidRequest): Promise<ChangeResult> {
  const { dataset, services, reader, replacer } = writer;
  const { key, tenant, expectRemoved, subject, reason } = request;
  if (request.where === undefined) throw badInput('void needs where, so that it never takes everything by mistake.');
  checkKey(key);
  checkReason(request);
  checkExpectation(expectRemoved);
  const scope = { filter: readFilter(dataset, { where: request.where }), range: readExactRange(dataset, request) };
  // Hashed, since a stored key must not hold a value that may later be erased.
  const digest = hash(
    'sha256',
    `void ${scope.range.from} ${scope.range.to} ${storedFilterKey(scope.filter, writer.dataset.dimensions)}`,
    'base64',
  );
  const keyUse = new KeyUse(writer, { key, name: key && tenantPrefix(tenant) + key }, digest);
  const isRetry = async (): Promise<boolean> => {
    if (await keyUse.isRetry()) return true;
    await reader.checkAnswerable(dataset, scope, tenant);
    return false;
  };
  if (request.dryRun) return resultOf(writer, (await isRetry()) ? 0 : await countRemovable(writer, scope, request), 0);
  const change = () =>
    replacer.replace(
      'void',
      scope,
      async (commit) => {
        if (await isRetry()) return 0;
        const swap = { records: () => keyUse.entries(), readSet: keyUse.readSet };
        return BuildContext.use(services, dataset, {}, (context) => commit(context, swap));
      },
      { change: { kind: 'VOID', subject, reason }, expectRemoved },
    );
  return resultOf(writer, await (hasEventConditions(scope.filter) ? writer.inCorrectionsTurn(change) : change()), 0);
}
