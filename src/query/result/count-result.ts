// The result of `getCount`: the row for the whole selection, with its `groups`, `events` and `plan` fields.
import { UNIT_MS } from '../../model/time/time.js';
import type { Value } from '../../model/values/values.js';
import { type EventArguments, type EventPage, readEventPage } from '../paging/events.js';
import { type GroupArguments, type GroupPage, readGroupPage } from '../paging/groups.js';
import type { Selection } from '../plan/selection.js';
import { type Plan, QueryExecution } from '../query-execution.js';
import type { Session } from '../session.js';
import { memberCounts } from './member-counts.js';
import { ResultRow } from './result-set.js';

export class CountResult extends ResultRow {
  readonly #execution: QueryExecution;

  constructor(session: Session, selection: Selection) {
    const execution = new QueryExecution(session, selection);
    super(execution.resultSet, 0);
    this.#execution = execution;
  }

  complete(): boolean {
    const { selection, completeFromMs } = this.#execution;
    const { dataset, range } = selection;
    return range.from >= range.to || range.from * UNIT_MS[dataset.granularity] >= completeFromMs();
  }

  groups(args: GroupArguments): Promise<GroupPage> {
    return this.#execution.track(readGroupPage(this.#execution, args));
  }

  events(args: EventArguments): Promise<EventPage> {
    return this.#execution.track(readEventPage(this.#execution, args));
  }

  /** A count for each of a dimension's values, of the fields that `canShareScans` allows. */
  split(dimension: string, values: readonly Value[]): ResultRow[] {
    return memberCounts(this.#execution, dimension, values, () => this.complete());
  }

  plan(): Promise<Plan> {
    return this.#execution.plan();
  }
}
