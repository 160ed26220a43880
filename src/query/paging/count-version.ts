// Chooses the version that a count reads, so that a later page of groups agrees with the count's other fields.
import { datasetVersionOf, type VersionId } from '../../catalog/version/manifest.js';
import { hasEventConditions } from '../../model/filter/event-conditions.js';
import { TallyError } from '../../util/errors.js';
import { andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import { checkAnswerable } from '../events/find-rows.js';
import { checkGaugeUse, type GaugeUse } from '../gauges/gauge-checks.js';
import type { Selection } from '../plan/selection.js';
import { CountResult } from '../result/count-result.js';
import type { Session } from '../session.js';
import { type EventArguments, readEventPageRequest } from './events.js';
import { type GroupArguments, readPageRequest } from './groups.js';

/** The parts of a count's selection set that decide which version, and which events, it reads. */
export interface FieldUse extends GaugeUse {
  /** The arguments of each `groups` or `events` field that has a cursor. */
  readonly laterPages: readonly (GroupArguments | EventArguments)[];
  /** Whether a field without a cursor reads events too. */
  readonly hasOtherAggregates: boolean;
}

function newestFirst(a: VersionId, b: VersionId): number {
  const logRecords = ({ logged }: VersionId): number => logged.reduce((sum, records) => sum + records, 0);
  return b.generation - a.generation || logRecords(b) - logRecords(a);
}

/**
 * Refuses versions whose totals or sums for the selection differ. Comparing version ids would be too strict, since
 * compaction and writes outside the selection change them too.
 */
async function checkTotalsAgree(sessions: ReadonlySet<Session>, selection: Selection): Promise<void> {
  const totalsIn = (session: Session) => {
    const answer = new CountResult(session, selection);
    return Promise.all([answer.total(), ...selection.dataset.measures.map((measure) => answer.sum(measure))]);
  };
  const [expected, ...others] = await Promise.all([...sessions].map(totalsIn));
  if (others.every((totals) => totals.every((amount, index) => amount === expected[index]))) return;
  throw new TallyError(
    'CONFLICT',
    "The cursors in this count's after arguments are of versions with different totals, so its other fields cannot " +
      'agree with every page. Give each cursor a count of its own, under an alias, or start again from the first pages.',
  );
}

/** The session for the version of the count's cursors, the newest if they differ. Without cursors, it is `request`. */
function sessionOfCursors(request: Session, selection: Selection, fieldUse: FieldUse): PromiseOrValue<Session> {
  const versionIds = fieldUse.laterPages.flatMap((args) => {
    const { cursor } = 'by' in args ? readPageRequest(selection, args) : readEventPageRequest(selection, args);
    return cursor?.versionId ?? [];
  });
  if (versionIds.length === 0) return request;
  const opening = versionIds.sort(newestFirst).map((versionId) => request.at(selection.dataset, versionId));
  return Promise.all(opening).then(async (sessions) => {
    const distinct = new Set(sessions);
    if (distinct.size > 1 && fieldUse.hasOtherAggregates) await checkTotalsAgree(distinct, selection);
    return sessions[0];
  });
}

/** The session that a count reads. It rejects if the answer would be a guess. `tenant` is that of a pinned token. */
export function sessionOfCount(
  request: Session,
  selection: Selection,
  fieldUse: FieldUse,
  tenant: () => string | undefined,
): PromiseOrValue<Session> {
  const { dataset, filter, asOf } = selection;
  checkGaugeUse(selection, fieldUse);
  const session =
    asOf === undefined
      ? sessionOfCursors(request, selection, fieldUse)
      : andThen(request.ofSnapshot(dataset, asOf), (snapshot) => sessionOfCursors(snapshot, selection, fieldUse));
  if (!hasEventConditions(filter)) return session;
  return andThen(session, async (chosen) => {
    await checkAnswerable(chosen, dataset, selection, {
      current: datasetVersionOf(request.manifest, dataset.name),
      tenant: tenant(),
    });
    return chosen;
  });
}
