// Chooses the version that a count reads, so that a later page of groups agrees with the count's other fields.
import type { VersionId } from '../../catalog/version/manifest.js';
import { TallyError } from '../../util/errors.js';
import type { PromiseOrValue } from '../../util/promise-or-value.js';
import type { Selection } from '../plan/selection.js';
import { CountResult } from '../result/count-result.js';
import type { Session } from '../session.js';
import { type GroupArguments, readPageRequest } from './groups.js';

/** The parts of a count's selection set that decide which version it reads. */
export interface Paging {
  /** The arguments of each `groups` field that has a cursor. */
  readonly laterPages: readonly GroupArguments[];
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
export function sessionOfCount(request: Session, selection: Selection, paging: Paging): PromiseOrValue<Session> {
  const versionIds = paging.laterPages.flatMap((args) => readPageRequest(selection, args).cursor?.versionId ?? []);
  if (versionIds.length === 0) return request;
  const opening = versionIds.sort(newestFirst).map((versionId) => request.at(selection.dataset, versionId));
  return Promise.all(opening).then(async (sessions) => {
    const distinct = new Set(sessions);
    if (distinct.size > 1 && paging.hasOtherAggregates) await checkTotalsAgree(distinct, selection);
    return sessions[0];
  });
}
