// Pages through groups in key order without listing them all. It looks a few rows ahead in each table to choose a
// window of keys, and aggregates only that window, so a page's cost depends on its size and not on its offset.
import type { BlockCache, CachedList } from '../../catalog/blocks/block-cache.js';
import type { Dictionary } from '../../catalog/blocks/dictionary.js';
import { type OpenTable, openTable } from '../../catalog/blocks/open-table.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import type { RunList } from '../../catalog/version/run-list.js';
import type { Block } from '../../columnar/encoding/block.js';
import { DIRECTORY_BLOCK } from '../../columnar/encoding/table.js';
import { allOf, anyOf, type Filter, negate, within } from '../../model/filter/filter.js';
import { atLeast, complement, setOf } from '../../model/filter/value-set.js';
import type { Dimension, Gauge } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import { compareTuples, successor, type Tuple } from '../../model/values/values.js';
import { allReady } from '../../util/promise-or-value.js';
import type { GroupKeys } from '../aggregates/group-index.js';
import { USUAL_BLOCK_ROWS } from '../plan/access-path.js';
import type { Selection } from '../plan/selection.js';
import type { QueryExecution } from '../query-execution.js';
import { fewerGroups, Ranking } from './ranking.js';

/** Bounds on how many rows to look ahead in each table. */
const LOOKAHEAD_MIN = 4;
const LOOKAHEAD_MAX = 65_536;
/** Bounds on how much further each window looks than the one before. */
const GROWTH_MIN = 2;
const GROWTH_MAX = 32;
/** Far more than a page, so that each scan of `keysByScanning` narrows its window a great deal. */
const SAMPLED_GROUPS = 200_000;

export interface KeyOrder {
  readonly by: readonly Dimension[];
  readonly isDescending: boolean;
  /** A key that has a level of one of these is a group, even with no event in the range. */
  readonly gauges?: readonly Gauge[];
}

/** Rows sorted by the grouping dimensions first: a table, with its directory as `block`, or a live batch. */
interface KeySource {
  readonly block: Block;
  readonly dictionaries: readonly (Dictionary | undefined)[];
  readonly table?: CachedList<Block>;
}

interface KeyPage {
  readonly after: Tuple | undefined;
  readonly wanted: number;
}

/** A filter for the groups that come after `key` in paging order. */
function beyond(key: Tuple, { by, isDescending }: KeyOrder): Filter {
  const alternatives = by.map(({ name, type }, position) => {
    const further = isDescending ? complement(atLeast(key[position])) : atLeast(successor(key[position], type));
    const equalBefore = by
      .slice(0, position)
      .map((earlier, index) => within(earlier.name, setOf([key[index]], earlier.type)));
    return allOf([...equalBefore, within(name, further)]);
  });
  return anyOf(alternatives);
}

/** The runs that a selection's groups can come from. */
function runsWithKeys(runs: RunList, { range }: Selection, gauges: readonly Gauge[] = []): Iterable<Run> {
  const earlier = gauges.flatMap(({ name }) =>
    runs.forGauge(name, range.from).overlapping({ from: -Infinity, to: range.to }),
  );
  return new Set([...runs.overlapping(range), ...earlier]);
}

/** About the most groups that the selection's runs and live events can have. */
export function estimateGroups({ session, selection }: QueryExecution, { by, gauges }: KeyOrder): number {
  const { runs, head } = datasetVersionOf(session.manifest, selection.dataset.name);
  let groups = head.reduce((rows, batch) => rows + batch.rows.length, 0);
  for (const { layout, distinct, rows } of runsWithKeys(runs, selection, gauges)) {
    const values = by.map(({ name }) => distinct[namesOf(layout.dimensions).indexOf(name)] ?? 1);
    groups += Math.min(
      rows,
      values.reduce((product, count) => product * count),
    );
  }
  return groups;
}

/** The tables and live batches to page over. Undefined unless every run has an index that begins with the grouping. */
export async function findKeySources(
  { session, selection }: QueryExecution,
  { by, gauges }: KeyOrder,
): Promise<KeySource[] | undefined> {
  const { runs, head } = datasetVersionOf(session.manifest, selection.dataset.name);
  const names = namesOf(by);
  const tables: OpenTable[] = [];
  for (const run of runsWithKeys(runs, selection, gauges)) {
    const fitting = run.indexes.filter(({ on }) => names.every((name, level) => on[level] === name));
    // The widest index has the most rows per key, so a window that is small in it is small in the others too.
    const index = fitting.toSorted((a, b) => b.on.length - a.on.length)[0];
    if (!index) return undefined;
    for (const position of index.tables.keys()) tables.push(openTable(session.cache, run, index, position));
  }
  const directories = await Promise.all(tables.map((table) => session.cache.get(table.blocks, DIRECTORY_BLOCK)));
  const live: KeySource[] = [];
  for (const batch of head) {
    if (session.timeSlicer.shouldYield) await session.timeSlicer.yield(fewerGroups);
    live.push(batch.sortedBy(names));
  }
  return [
    ...directories.map((block, index) => ({
      block,
      dictionaries: tables[index].dictionaries,
      table: tables[index].blocks,
    })),
    ...live,
  ];
}

/** Views a sorted block in paging order. `passed` is how many of its rows are at or before `after`. */
async function viewOf({ block, dictionaries }: KeySource, { by, isDescending }: KeyOrder, after: Tuple | undefined) {
  const keyAt = async (step: number): Promise<Tuple | undefined> => {
    if (step >= block.length) return undefined;
    const ordinals = by.map((_, level) =>
      block.dimensions[level].ordinalAt(isDescending ? block.length - 1 - step : step),
    );
    return allReady(
      ordinals.map((ordinal, level) => (ordinal === null ? null : (dictionaries[level]?.valueAt(ordinal) ?? ordinal))),
    );
  };
  let passed = 0;
  for (let high = after ? block.length : 0; passed < high; ) {
    const middle = (passed + high) >>> 1;
    if ((isDescending ? -1 : 1) * compareTuples((await keyAt(middle)) as Tuple, after as Tuple) <= 0)
      passed = middle + 1;
    else high = middle;
  }
  return { keyAt, passed };
}

/** The groups after `after`, up to and with `end`. */
async function groupsBetween(
  execution: QueryExecution,
  order: KeyOrder,
  [after, end]: (Tuple | undefined)[],
  groupsMax?: number,
) {
  const filter = allOf([
    execution.selection.filter,
    after ? beyond(after, order) : true,
    end ? negate(beyond(end, order)) : true,
  ]);
  return (
    await execution.allGroups({ by: namesOf(order.by), gauges: order.gauges, groupsMax }, { kind: 'count' }, filter)
  ).groups;
}

function firstKeys({ session }: QueryExecution, groups: GroupKeys, { isDescending }: KeyOrder, wanted: number) {
  return session.timeSlicer.run(new Ranking(groups, undefined, isDescending).slice(0, wanted), fewerGroups);
}

/** A key up to about `lookahead` rows past `after`, or undefined if the source ends sooner. */
async function keyAhead(
  cache: BlockCache,
  source: KeySource,
  order: KeyOrder,
  after: Tuple | undefined,
  lookahead: number,
): Promise<Tuple | undefined> {
  const { block, table } = source;
  const { keyAt, passed } = await viewOf(source, order, after);
  if (!table) return keyAt(passed + lookahead - 1);
  const nextFence = Math.max(passed, 1);
  if (passed === block.length || lookahead >= USUAL_BLOCK_ROWS)
    return keyAt(nextFence + Math.floor(lookahead / USUAL_BLOCK_ROWS));
  // Look inside the data block: if many tables overlap, even one whole block of each is far more than a page.
  const data = await cache.get(table, order.isDescending ? block.length - nextFence : nextFence);
  const rows = await viewOf({ ...source, block: data }, order, after);
  return (
    (await rows.keyAt(rows.passed + lookahead - 1)) ?? (nextFence < block.length - 1 ? keyAt(nextFence) : undefined)
  );
}

/** The keys of up to `wanted` groups that follow `after`. */
export async function keysAfter(
  execution: QueryExecution,
  sources: readonly KeySource[],
  order: KeyOrder,
  page: KeyPage,
): Promise<Tuple[]> {
  const direction = order.isDescending ? -1 : 1;
  let { after } = page;
  let keys: Tuple[] = [];
  const inOrder = (a: Tuple, b: Tuple): number => direction * compareTuples(a, b);
  let lookahead = Math.max(LOOKAHEAD_MIN, Math.ceil(page.wanted / sources.length));
  while (keys.length < page.wanted) {
    const ends = await Promise.all(
      sources.map((source) => keyAhead(execution.session.cache, source, order, after, lookahead)),
    );
    const end = ends.reduce(
      (nearest, key) => (key && (!nearest || inOrder(key, nearest) < 0) ? key : nearest),
      undefined,
    );
    const found = await groupsBetween(execution, order, [after, end]);
    keys = keys.concat(await firstKeys(execution, found, order, page.wanted - keys.length));
    if (!end) break;
    after = end;
    const growth = Math.min(Math.max((page.wanted - keys.length) / (found.size + 1), GROWTH_MIN), GROWTH_MAX);
    lookahead = Math.min(Math.ceil(growth * lookahead), LOOKAHEAD_MAX);
  }
  return keys;
}

/** As `keysAfter`, for more groups than can be ranked and no index to read them from in order. */
export async function keysByScanning(
  execution: QueryExecution,
  order: KeyOrder,
  { after, wanted }: KeyPage,
  groupsMax = SAMPLED_GROUPS,
): Promise<Tuple[]> {
  for (let end: Tuple | undefined; ; ) {
    const groups = await groupsBetween(execution, order, [after, end], groupsMax);
    const keys = await firstKeys(execution, groups, order, wanted);
    if (groups.size <= groupsMax) return keys;
    // The scan was cut short, but the page cannot reach past the last of the first keys that it met.
    end = keys.at(-1);
  }
}
