// Answers the `events` field: checks its arguments, and lists one page.
import { countUnlisted } from '../events/find-rows.js';
import { type EventKey, idTypeOf, type ListedEvent, listEvents } from '../events/list-events.js';
import type { Selection } from '../plan/selection.js';
import type { QueryExecution } from '../query-execution.js';
import { type Cursor, decodeCursor, encodeCursor } from './cursor.js';
import { digestOfQuery, type Page, readPageSize } from './page.js';

/** About what a listed event takes, with a candidate that was passed over. */
const EVENT_BYTES = 800;

export interface EventArguments {
  readonly first?: number | null;
  readonly after?: string | null;
  readonly newestFirst?: boolean | null;
}

export interface EventPage extends Page {
  readonly nodes: readonly ListedEvent[];
  rolledUp(): Promise<number>;
}

interface EventPageRequest {
  readonly first: number;
  readonly newestFirst: boolean;
  /** A digest that is equal for all pages of one query. */
  readonly query: string;
  readonly cursor: Cursor | undefined;
}

export function readEventPageRequest(selection: Selection, args: EventArguments): EventPageRequest {
  const { dataset } = selection;
  const first = readPageSize(args.first);
  const newestFirst = args.newestFirst ?? false;
  const query = digestOfQuery(selection, newestFirst);
  const keyTypes = (['Long', idTypeOf(dataset), 'String', 'Long'] as const).map((type) => ({ type }));
  const cursor = typeof args.after === 'string' ? decodeCursor(args.after, query, keyTypes) : undefined;
  return { first, newestFirst, query, cursor };
}

export async function readEventPage(
  { session: asked, selection }: QueryExecution,
  args: EventArguments,
): Promise<EventPage> {
  const { dataset } = selection;
  const { first, newestFirst, query, cursor } = readEventPageRequest(selection, args);
  // The count already reads the cursor's version, unless it has cursors from several versions.
  const session = cursor ? await asked.at(dataset, cursor.versionId) : asked;
  session.timeSlicer.memory.add(EVENT_BYTES * first);
  const after = cursor?.lastKey as EventKey | undefined;
  const found = await listEvents(session, { dataset, scope: selection, wanted: first + 1, newestFirst, after });
  const nodes = found.slice(0, first);
  const passed = cursor?.passed ?? 0;
  const cursorOf = (at: number): string | null => {
    if (!nodes[at]) return null;
    const versionId = session.keepForCursor(dataset, query, {});
    return encodeCursor({ versionId, query, passed: passed + at + 1, lastKey: nodes[at].key });
  };
  return {
    nodes,
    hasNextPage: found.length > first,
    hasPreviousPage: passed > 0,
    rolledUp: () => countUnlisted(session, dataset, selection),
    startCursor: () => cursorOf(0),
    endCursor: () => cursorOf(nodes.length - 1),
  };
}
