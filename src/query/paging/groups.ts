// Answers the `groups` field: checks its arguments, finds the keys of one page, and builds the page's rows.

import { hasEventConditions } from '../../model/filter/event-conditions.js';
import { allOf, type Filter, within } from '../../model/filter/filter.js';
import { type FigureCondition, readHaving } from '../../model/filter/filter-input.js';
import { setOf } from '../../model/filter/value-set.js';
import type { Dimension, Gauge, Measure } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { dimensionsNamed } from '../../model/schema/partition-options.js';
import { compareValues, successor, type Tuple } from '../../model/values/values.js';
import { badInput, formatCount, limitExceeded, withErrorPrefix } from '../../util/errors.js';
import { checkWithinSeries } from '../gauges/gauge-checks.js';
import type { Selection } from '../plan/selection.js';
import type { QueryExecution } from '../query-execution.js';
import { ResultRow, ResultSet } from '../result/result-set.js';
import { type Cursor, decodeCursor, encodeCursor } from './cursor.js';
import type { PagingState } from './cursor-versions.js';
import { estimateGroups, findKeySources, keysAfter, keysByScanning } from './key-paging.js';
import { digestOfQuery, type Page, readPageSize } from './page.js';
import { rankGroups } from './rank-groups.js';
import { fewerGroups, GROUPS_MAX } from './ranking.js';

/** About what a group of a page takes: its key, its row, and its place in a scan's list of groups. */
const PAGE_GROUP_BYTES = 300;
const INNER_VALUES_MAX = 100;
/** A page with more than this share of all groups is found faster by reading them all than by listing its keys. */
const LISTED_SHARE_MAX = 1 / 8;
const RANGE_SHARE_MAX = 3 / 4;

export interface GroupOrder {
  readonly score: 'total' | 'key' | Measure;
  readonly isDescending: boolean;
}

export interface GroupArguments {
  readonly by: readonly string[];
  readonly orderBy?: GroupOrder | null;
  readonly having?: unknown;
  /** Those whose `latest` or `integral` the page selects. */
  readonly gauges?: readonly Gauge[];
  readonly first?: number | null;
  readonly after?: string | null;
}

export class Group extends ResultRow {
  by: readonly string[] = [];
  key: Tuple = [];
}

export interface GroupPage extends Page {
  readonly nodes: readonly Group[];
  otherTotal(): Promise<number>;
}

/** The arguments of `groups`, checked. */
export interface PageRequest {
  readonly by: readonly Dimension[];
  readonly order: GroupOrder;
  readonly having: readonly FigureCondition[];
  readonly gauges: readonly Gauge[];
  readonly first: number;
  /** A digest that is equal for all pages of one query. */
  readonly query: string;
  readonly cursor: Cursor | undefined;
}

export function readPageRequest(selection: Selection, args: GroupArguments): PageRequest {
  const { dataset } = selection;
  if (args.by.length === 0) throw badInput('by is empty. Name at least one dimension.');
  const by = withErrorPrefix('by', () => dimensionsNamed(dataset, args.by));
  const { gauges = [] } = args;
  checkWithinSeries(gauges, 'grouped', args.by);
  const order = args.orderBy ?? { score: 'total', isDescending: true };
  const having = readHaving(dataset, args.having);
  const conditions = having.map(({ measure, values }) => [measure?.name, values.map(String)]);
  const first = readPageSize(args.first);
  const query = digestOfQuery(selection, args.by, order, conditions, namesOf(gauges));
  const cursor = typeof args.after === 'string' ? decodeCursor(args.after, query, by) : undefined;
  return { by, order, having, gauges, first, query, cursor };
}

/** The keys of a page, and one more if there is a next page. */
async function findKeys(execution: QueryExecution, request: PageRequest, state: PagingState): Promise<Tuple[]> {
  const { by, order, having, gauges, first, cursor } = request;
  const needsOnlyKeys = order.score === 'key' && having.length === 0;
  const keyOrder = { by, gauges, isDescending: order.isDescending };
  const page = { after: cursor?.lastKey, wanted: first + 1 };
  const isSmallPart =
    needsOnlyKeys &&
    !hasEventConditions(execution.selection.filter) &&
    page.wanted <= LISTED_SHARE_MAX * estimateGroups(execution, keyOrder);
  const sources = isSmallPart ? await findKeySources(execution, keyOrder) : undefined;
  if (sources) return keysAfter(execution, sources, keyOrder, page);
  if (!state.isTooLarge) state.ranking ??= await rankGroups(execution, request);
  const passed = cursor?.passed ?? 0;
  if (state.ranking)
    return execution.session.timeSlicer.run(state.ranking.slice(passed, passed + page.wanted), fewerGroups);
  state.isTooLarge = true;
  if (needsOnlyKeys) return keysByScanning(execution, keyOrder, page);
  throw limitExceeded(
    `There are more than ${formatCount(GROUPS_MAX)} groups to rank. Narrow the filter, or order by KEY${having.length > 0 ? ' without having' : ''}.`,
  );
}

/** A filter that holds at least the keys. A wider one scans more rows for the same result. */
function filterOfKeys({ by, order }: PageRequest, keys: readonly Tuple[]): Filter {
  const conditions = by.map(({ name, type }, position) => {
    // A page in key order has no gaps in its first dimension, so its ends will do.
    const hasNoGaps = position === 0 && order.score === 'key' && keys.length > INNER_VALUES_MAX;
    const some = hasNoGaps ? [keys[0], keys[keys.length - 1]] : keys;
    const values = [...new Set(some.map((key) => key[position]))].sort(compareValues);
    // Planning two lists costs the product of their lengths.
    const isListed = !hasNoGaps && (position === 0 || values.length <= INNER_VALUES_MAX);
    return within(name, isListed ? setOf(values, type) : [values[0], successor(values[values.length - 1], type)]);
  });
  return allOf(conditions);
}

/** Builds a page's groups, which share their scans. */
function toGroups(
  execution: QueryExecution,
  request: PageRequest,
  keys: readonly Tuple[],
  allGroups = Infinity,
): Group[] {
  const { selection } = execution;
  // In key order the filter is a range, which costs little and may prune.
  const share = request.order.score === 'key' ? RANGE_SHARE_MAX : LISTED_SHARE_MAX;
  const narrowing = keys.length > share * allGroups || filterOfKeys(request, keys);
  const grouping = { by: namesOf(request.by), keys };
  const resultSet = new ResultSet(
    selection,
    { filter: allOf([selection.filter, narrowing]), grouping, completeFromMs: execution.completeFromMs },
    execution.run,
    () => execution.seriesForGroups(keys.length),
  );
  return keys.map((key, row) => {
    const group = new Group(resultSet, row);
    group.by = grouping.by;
    group.key = key;
    return group;
  });
}

export async function readGroupPage(asked: QueryExecution, args: GroupArguments): Promise<GroupPage> {
  const { dataset } = asked.selection;
  const request = readPageRequest(asked.selection, args);
  const { first, query, cursor } = request;
  // The count already reads the cursor's version, unless it has cursors from several versions.
  const execution = cursor ? asked.on(await asked.session.at(dataset, cursor.versionId)) : asked;
  const { session } = execution;
  const { services, timeSlicer } = session;
  if (timeSlicer.shouldYield) await timeSlicer.yield(fewerGroups);
  const state: PagingState = (cursor && services.cursorVersions.stateOf(cursor.versionId, query)) ?? {};
  const passed = cursor?.passed ?? 0;
  const keys = await findKeys(execution, request, state);
  timeSlicer.memory.add(PAGE_GROUP_BYTES * keys.length);
  if (timeSlicer.shouldYield) await timeSlicer.yield(fewerGroups);
  const nodes = toGroups(execution, request, keys.slice(0, first), state.ranking?.allGroups);
  const cursorOf = (at: number): string | null => {
    if (!nodes[at]) return null;
    const versionId = session.keepForCursor(dataset, query, state);
    return encodeCursor({ versionId, query, passed: passed + at + 1, lastKey: nodes[at].key });
  };
  return {
    nodes,
    hasNextPage: keys.length > first,
    hasPreviousPage: passed > 0,
    async otherTotal() {
      state.total ??= await new ResultRow(execution.resultSet, 0).total();
      // The first total starts the scan that all groups share.
      await nodes[0]?.total();
      return nodes.reduce((rest, node) => rest - (node.total() as number), state.total);
    },
    startCursor: () => cursorOf(0),
    endCursor: () => cursorOf(nodes.length - 1),
  };
}
