// Builds the GraphQL count query for a view.
import { type Figure, figuresOf } from '../view/figure.js';
import { finestGranularity, type Granularity } from '../view/granularity.js';
import type { View } from '../view/view.js';
import { reading, ViewError } from '../view/view-error.js';
import type { Dataset } from './datasets.js';
import type { Span } from './extent.js';
import { dimensionNamed } from './filter-text.js';
import { block, selectionOf, withArguments } from './selection.js';

/** The most chart lines that can be told apart by colour. */
const GROUPS_SHOWN = 8;
const AUTOMATIC_BUCKETS_MAX = 500;

export interface CountQuery {
  readonly granularity: Granularity;
  readonly zone: string;
  readonly figure: Figure;
  readonly group: string;
  readonly arguments: readonly string[];
  readonly fields: readonly string[];
}

function fieldsFor(figure: Figure, group: string): string[] {
  const own = figure.field ? `${figure.kind}${figure.arguments ?? ''} { ${figure.field} }` : 'total';
  const inBucket = figure.isCumulative ? `cumulative { ${own} }` : own;
  const overall = figure.field ? ['total', own] : [own];
  const fields = [...overall, `buckets { start end partial complete ${inBucket} }`];
  if (!group) return fields;
  const order = figure.kind === 'sum' ? `, orderBy: SUM_${figure.field}_DESC` : '';
  const nodes = block('nodes', [`key { ${group} }`, own, `buckets { ${inBucket} }`]);
  return [...fields, block(`groups(by: [${group}]${order}, first: ${GROUPS_SHOWN})`, [nodes, 'otherTotal'])];
}

/** Throws if the view does not fit the dataset. */
export function countQuery(dataset: Dataset, view: View, extent: Span | null): CountQuery {
  const { zone, fromMs, toMs, arguments: selected } = selectionOf(dataset, view);
  const figure = figuresOf(dataset).find(({ id }) => id === view.figure);
  if (!figure) throw new ViewError('figure', `${dataset.name} has no figure "${view.figure}". Choose another.`);
  if (figure.kind === 'integral' && (fromMs === undefined || toMs === undefined))
    throw new ViewError('figure', `"${figure.label}" needs a range with both ends. Give From and Before.`);
  const group = view.group && reading('group', () => dimensionNamed(dataset, view.group).name);
  const spanMs = (toMs ?? extent?.toMs ?? -Infinity) - (fromMs ?? extent?.fromMs ?? Infinity);
  const granularity =
    view.granularity || (spanMs > 0 ? finestGranularity(spanMs, dataset.stored, AUTOMATIC_BUCKETS_MAX) : 'DAY');
  const timeZone = zone === 'UTC' ? [] : [`timeZone: ${JSON.stringify(zone)}`];
  return {
    granularity,
    zone,
    figure,
    group,
    arguments: [...selected, `granularity: ${granularity}`, ...timeZone],
    fields: fieldsFor(figure, group),
  };
}

/** Prints the query as a selection of the field `root`, adding the fields in `more`. */
export function countField(root: string, query: CountQuery, more: readonly string[] = []): string {
  return block(withArguments(root, query.arguments), [...query.fields, ...more]);
}
