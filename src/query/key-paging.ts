// Pages through groups by key without listing them all. Directories tell how far a few blocks reach, and only that
// window of keys is tallied, so a page costs about its own size wherever it lies.
import { holdingsOf } from '../catalog/manifest.js';
import type { Dimension } from '../model/dataset.js';
import { allOf, anyOf, type Filter, negate, within } from '../model/filter.js';
import { namesOf } from '../model/rows.js';
import { partitionPoint } from '../model/search.js';
import { atLeast, complement, setOf } from '../model/value-set.js';
import { compareTuples, successor, type Tuple } from '../model/values.js';
import type { Block } from '../segment/block.js';
import { DIRECTORY_BLOCK } from '../segment/table.js';
import type { Inquiry } from './inquiry.js';

const WINDOW_BLOCKS_MAX = 16;
const LIVE_ROWS_PER_BLOCK = 256;

export interface KeyOrder {
  readonly by: readonly Dimension[];
  readonly isDescending: boolean;
}

/** Sorted keys, every `stride`-th of which begins a block. */
interface Fences {
  readonly block: Block;
  readonly stride: number;
}

/** The groups that come after `key`. */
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

/** Undefined unless every run has an index that begins with the grouping. */
export async function findFences(
  { session, selection }: Inquiry,
  by: readonly Dimension[],
): Promise<Fences[] | undefined> {
  const { runs, head } = holdingsOf(session.manifest, selection.dataset.name);
  const names = namesOf(by);
  const tables = [];
  for (const run of runs.overlapping(selection.range)) {
    const fitting = run.indexes.filter(({ on }) => names.every((name, level) => on[level] === name));
    // The widest holds the most rows for each key, so a window cut from it is small in any of them.
    const index = fitting.toSorted((a, b) => b.on.length - a.on.length)[0];
    if (!index) return undefined;
    for (const table of index.tables) tables.push(session.cache.table(run, index, table));
  }
  const directories = await Promise.all(tables.map((table) => session.cache.get(table, DIRECTORY_BLOCK)));
  return [
    ...directories.map((block) => ({ block, stride: 1 })),
    ...head.map((batch) => ({ block: batch.sortedBy(names), stride: LIVE_ROWS_PER_BLOCK })),
  ];
}

/** The nearest key that lies `blocks` blocks beyond `after` in any table, or undefined if all end sooner. */
function windowEnd(
  fences: readonly Fences[],
  order: KeyOrder,
  after: Tuple | undefined,
  blocks: number,
): Tuple | undefined {
  const direction = order.isDescending ? -1 : 1;
  let nearest: Tuple | undefined;
  for (const { block, stride } of fences) {
    const keyAt = (step: number): Tuple => {
      const row = order.isDescending ? block.length - 1 - step : step;
      return order.by.map((_, level) => block.dimensions[level].valueAt(row));
    };
    const passed = after
      ? partitionPoint(0, block.length, (step) => direction * compareTuples(keyAt(step), after) <= 0)
      : 0;
    const step = passed + blocks * stride - 1;
    if (step >= block.length) continue;
    const key = keyAt(step);
    if (!nearest || direction * compareTuples(key, nearest) < 0) nearest = key;
  }
  return nearest;
}

/** Up to `wanted` keys of groups, from just beyond `after`. */
export async function keysAfter(
  inquiry: Inquiry,
  fences: readonly Fences[],
  order: KeyOrder,
  page: { readonly after: Tuple | undefined; readonly wanted: number },
): Promise<Tuple[]> {
  const direction = order.isDescending ? -1 : 1;
  let { after } = page;
  let keys: Tuple[] = [];
  for (let blocks = 1; keys.length < page.wanted; blocks = Math.min(2 * blocks, WINDOW_BLOCKS_MAX)) {
    const end = windowEnd(fences, order, after, blocks);
    const window = [after ? beyond(after, order) : true, end ? negate(beyond(end, order)) : true];
    const found = await inquiry.allGroups(
      namesOf(order.by),
      { kind: 'count' },
      allOf([inquiry.selection.filter, ...window]),
    );
    keys = keys.concat(found.keys.toSorted((a, b) => direction * compareTuples(a, b)));
    if (!end) break;
    after = end;
  }
  return keys.slice(0, page.wanted);
}
