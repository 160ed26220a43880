import { hash } from 'node:crypto';
import { stampOf } from '../catalog/manifest.js';
import type { Dimension, Measure } from '../model/dataset.js';
import { badInput, figure, limitExceeded, naming } from '../model/errors.js';
import { allOf, filterKey, within } from '../model/filter.js';
import { dimensionsNamed } from '../model/partition-options.js';
import { namesOf } from '../model/rows.js';
import { setOf } from '../model/value-set.js';
import { compareValues, successor, type Tuple } from '../model/values.js';
import { type Cursor, decodeCursor, encodeCursor } from './cursor.js';
import type { Inquiry } from './inquiry.js';
import { findKeySources, keysAfter } from './key-paging.js';
import type { PagingNotes } from './pinned-pages.js';
import { Ranking } from './ranking.js';
import type { Selection } from './selection.js';
import { Line, Sheet } from './sheet.js';
import { CountTally, type SumTally } from './tallies.js';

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

export class Group extends Line {
  by: readonly string[] = [];
  key: Tuple = [];
}

export interface GroupPage {
  readonly nodes: readonly Group[];
  readonly hasNextPage: boolean;
  readonly hasPreviousPage: boolean;
  otherTotal(): Promise<number>;
  /** Pins the version, so ask only if the client wants it. */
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
  const by = naming('by', () => dimensionsNamed(dataset, args.by));
  const order = args.orderBy ?? { score: 'total', isDescending: true };
  const first = args.first ?? 100;
  if (first < 0) throw badInput(`first is ${first}. Give a number from 0 up.`);
  if (first > PAGE_GROUPS_MAX) {
    throw limitExceeded(`first is ${figure(first)}, and the limit is ${figure(PAGE_GROUPS_MAX)}. Page on with after.`);
  }
  const query = hash('sha256', JSON.stringify([dataset.name, filterKey(filter), range, args.by, order])).slice(0, 24);
  const cursor = typeof args.after === 'string' ? decodeCursor(args.after, query, by) : undefined;
  return { by, order, first, query, cursor };
}

async function rankGroups(
  inquiry: Inquiry,
  by: readonly string[],
  { score, isDescending }: GroupOrder,
): Promise<Ranking> {
  const { keys, tally } = await inquiry.allGroups(
    by,
    typeof score === 'string' ? { kind: 'count' } : { kind: 'sum', measure: score },
  );
  if (score === 'key') return new Ranking(keys, undefined, isDescending);
  const scores = tally instanceof CountTally ? tally.counts : keys.map((_, group) => (tally as SumTally).sumAt(group));
  return new Ranking(keys, scores, isDescending);
}

/** The groups of one page share their scans, which skip the keys of all other groups. */
function toGroups(inquiry: Inquiry, by: readonly Dimension[], keys: readonly Tuple[]): Group[] {
  const { selection } = inquiry;
  const listed = by.map(({ name, type }, position) => {
    const values = [...new Set(keys.map((key) => key[position]))].sort(compareValues);
    // Planning two long lists takes the product of their lengths. A wider filter only scans more.
    const isListed = position === 0 || values.length <= INNER_VALUES_MAX;
    return within(name, isListed ? setOf(values, type) : [values[0], successor(values[values.length - 1], type)]);
  });
  const grouping = { by: namesOf(by), keys };
  const sheet = new Sheet(selection, { filter: allOf([selection.filter, ...listed]), grouping }, inquiry.run, () =>
    inquiry.seriesForGroups(keys.length),
  );
  return keys.map((key, row) => Object.assign(new Group(sheet, row), { by: grouping.by, key }));
}

export async function readGroupPage(asked: Inquiry, args: GroupArguments): Promise<GroupPage> {
  const { dataset } = asked.selection;
  const { by, order, first, query, cursor } = readPageRequest(asked.selection, args);
  // The count is already on the cursor's version, unless it has cursors of several.
  const inquiry = cursor ? asked.on(await asked.session.at(dataset, cursor.stamp)) : asked;
  const { manifest, services } = inquiry.session;
  const stamp = stampOf(manifest, dataset.name);
  const notes: PagingNotes = (cursor && services.pinnedPages.notesOf(stamp, query)) ?? {};
  const passed = cursor?.passed ?? 0;

  const sources = order.score === 'key' ? await findKeySources(inquiry, by) : undefined;
  let keys: Tuple[];
  if (sources) {
    keys = await keysAfter(inquiry, sources, { by, ...order }, { after: cursor?.lastKey, wanted: first + 1 });
  } else {
    notes.ranking ??= await rankGroups(inquiry, args.by, order);
    keys = notes.ranking.slice(passed, passed + first + 1);
  }

  const nodes = toGroups(inquiry, by, keys.slice(0, first));
  return {
    nodes,
    hasNextPage: keys.length > first,
    hasPreviousPage: passed > 0,
    async otherTotal() {
      notes.total ??= await new Line(inquiry.sheet, 0).total();
      const totals = await Promise.all(nodes.map((node) => node.total()));
      return totals.reduce((rest, total) => rest - total, notes.total);
    },
    endCursor() {
      const last = nodes.at(-1);
      if (!last) return null;
      services.pinnedPages.keep(manifest, dataset, query, notes);
      return encodeCursor({ stamp, query, passed: passed + nodes.length, lastKey: last.key });
    },
  };
}
