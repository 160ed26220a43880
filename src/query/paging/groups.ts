// Answers the `groups` field: checks its arguments, finds the keys of one page, and builds the page's rows.
import { hash } from 'node:crypto';
import { versionIdOf } from '../../catalog/version/manifest.js';
import { allOf, filterKey, within } from '../../model/filter/filter.js';
import { setOf } from '../../model/filter/value-set.js';
import type { Dimension, Measure } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { dimensionsNamed } from '../../model/schema/partition-options.js';
import { compareValues, successor, type Tuple } from '../../model/values/values.js';
import { badInput, formatCount, limitExceeded, withErrorPrefix } from '../../util/errors.js';
import { CountAccumulator, type SumAccumulator } from '../aggregates/accumulators.js';
import type { Selection } from '../plan/selection.js';
import type { QueryExecution } from '../query-execution.js';
import { ResultRow, ResultSet } from '../result/result-set.js';
import { type Cursor, decodeCursor, encodeCursor } from './cursor.js';
import type { PagingState } from './cursor-versions.js';
import { findKeySources, keysAfter } from './key-paging.js';
import { Ranking } from './ranking.js';

export const PAGE_GROUPS_MAX = 10_000;
const INNER_VALUES_MAX = 100;

export interface GroupOrder {
  readonly score: 'total' | 'key' | Measure;
  readonly isDescending: boolean;
}

export interface GroupArguments {
  readonly by: readonly string[];
  readonly orderBy?: GroupOrder | null;
  readonly first?: number | null;
  readonly after?: string | null;
}

export class Group extends ResultRow {
  by: readonly string[] = [];
  key: Tuple = [];
}

export interface GroupPage {
  readonly nodes: readonly Group[];
  readonly hasNextPage: boolean;
  readonly hasPreviousPage: boolean;
  otherTotal(): Promise<number>;
  /** Retains the version for later pages, so call it only if the client selected the cursor. */
  endCursor(): string | null;
}

/** The arguments of `groups`, checked. */
export interface PageRequest {
  readonly by: readonly Dimension[];
  readonly order: GroupOrder;
  readonly first: number;
  /** A digest that is equal for all pages of one query. */
  readonly query: string;
  readonly cursor: Cursor | undefined;
}

export function readPageRequest({ dataset, filter, range }: Selection, args: GroupArguments): PageRequest {
  if (args.by.length === 0) throw badInput('by is empty. Name at least one dimension.');
  const by = withErrorPrefix('by', () => dimensionsNamed(dataset, args.by));
  const order = args.orderBy ?? { score: 'total', isDescending: true };
  const first = args.first ?? 100;
  if (first < 0) throw badInput(`first is ${first}. Give a number from 0 up.`);
  if (first > PAGE_GROUPS_MAX) {
    throw limitExceeded(
      `first is ${formatCount(first)}, and the limit is ${formatCount(PAGE_GROUPS_MAX)}. Page on with after.`,
    );
  }
  const query = hash('sha256', JSON.stringify([dataset.name, filterKey(filter), range, args.by, order])).slice(0, 24);
  const cursor = typeof args.after === 'string' ? decodeCursor(args.after, query, by) : undefined;
  return { by, order, first, query, cursor };
}

async function rankGroups(
  execution: QueryExecution,
  by: readonly string[],
  { score, isDescending }: GroupOrder,
): Promise<Ranking> {
  const { keys, accumulator } = await execution.allGroups(
    by,
    typeof score === 'string' ? { kind: 'count' } : { kind: 'sum', measure: score },
  );
  if (score === 'key') return new Ranking(keys, undefined, isDescending);
  const scores =
    accumulator instanceof CountAccumulator
      ? accumulator.counts
      : keys.map((_, group) => (accumulator as SumAccumulator).sumAt(group));
  return new Ranking(keys, scores, isDescending);
}

/** Builds a page's groups. They share their scans, which are filtered to the page's keys. */
function toGroups(execution: QueryExecution, by: readonly Dimension[], keys: readonly Tuple[]): Group[] {
  const { selection } = execution;
  const listed = by.map(({ name, type }, position) => {
    const values = [...new Set(keys.map((key) => key[position]))].sort(compareValues);
    // Planning two lists costs the product of their lengths, so a long inner list becomes one range. That scans more
    // rows but gives the same result, since only the listed keys are aggregated.
    const isListed = position === 0 || values.length <= INNER_VALUES_MAX;
    return within(name, isListed ? setOf(values, type) : [values[0], successor(values[values.length - 1], type)]);
  });
  const grouping = { by: namesOf(by), keys };
  const resultSet = new ResultSet(
    selection,
    { filter: allOf([selection.filter, ...listed]), grouping },
    execution.run,
    () => execution.seriesForGroups(keys.length),
  );
  return keys.map((key, row) => Object.assign(new Group(resultSet, row), { by: grouping.by, key }));
}

export async function readGroupPage(asked: QueryExecution, args: GroupArguments): Promise<GroupPage> {
  const { dataset } = asked.selection;
  const { by, order, first, query, cursor } = readPageRequest(asked.selection, args);
  // The count already reads the cursor's version, unless it has cursors from several versions.
  const execution = cursor ? asked.on(await asked.session.at(dataset, cursor.versionId)) : asked;
  const { manifest, services } = execution.session;
  const versionId = versionIdOf(manifest, dataset.name);
  const state: PagingState = (cursor && services.cursorVersions.stateOf(versionId, query)) ?? {};
  const passed = cursor?.passed ?? 0;

  const sources = order.score === 'key' ? await findKeySources(execution, by) : undefined;
  let keys: Tuple[];
  if (sources) {
    keys = await keysAfter(execution, sources, { by, ...order }, { after: cursor?.lastKey, wanted: first + 1 });
  } else {
    state.ranking ??= await rankGroups(execution, args.by, order);
    keys = state.ranking.slice(passed, passed + first + 1);
  }

  const nodes = toGroups(execution, by, keys.slice(0, first));
  return {
    nodes,
    hasNextPage: keys.length > first,
    hasPreviousPage: passed > 0,
    async otherTotal() {
      state.total ??= await new ResultRow(execution.resultSet, 0).total();
      const totals = await Promise.all(nodes.map((node) => node.total()));
      return totals.reduce((rest, total) => rest - total, state.total);
    },
    endCursor() {
      const last = nodes.at(-1);
      if (!last) return null;
      services.cursorVersions.keep(manifest, dataset, query, state);
      return encodeCursor({ versionId, query, passed: passed + nodes.length, lastKey: last.key });
    },
  };
}
