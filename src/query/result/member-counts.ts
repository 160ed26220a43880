// The counts of many values of one dimension, from the scans that a page of groups would make.
import type { Value } from '../../model/values/values.js';
import type { Selection } from '../plan/selection.js';
import type { QueryExecution } from '../query-execution.js';
import { ResultRow, ResultSet } from './result-set.js';

const OWN_READINGS = ['groups', 'events', 'plan'];

/** Whether the `selected` fields of a count come out the same for a group. An open-ended series has buckets of its own. */
export function canShareScans({ range, isSeries }: Selection, selected: readonly string[]): boolean {
  const hasSeries = selected.includes('buckets') || (isSeries && selected.includes('count'));
  return (
    !selected.some((name) => OWN_READINGS.includes(name)) && (!hasSeries || Number.isFinite(range.to - range.from))
  );
}

class MemberCount extends ResultRow {
  readonly complete: () => boolean;

  constructor(resultSet: ResultSet, row: number, complete: () => boolean) {
    super(resultSet, row);
    this.complete = complete;
  }
}

/** One for each of `values`, which are all different. */
export function memberCounts(
  execution: QueryExecution,
  dimension: string,
  values: readonly Value[],
  complete: () => boolean,
): ResultRow[] {
  const { selection, completeFromMs } = execution;
  const grouping = { by: [dimension], keys: values.map((value) => [value]) };
  const resultSet = new ResultSet(
    selection,
    { filter: selection.filter, grouping, completeFromMs },
    execution.run,
    () => execution.seriesForGroups(values.length),
  );
  return values.map((_, row) => new MemberCount(resultSet, row, complete));
}
