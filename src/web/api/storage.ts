// Queries for the Segments tab: the dataset's segments, which of them a query read, and its running loads.
import { isActive, LOADS_FIELD, type Load } from './activity.js';
import type { Client } from './client.js';
import { type CountQuery, countField } from './count-query.js';
import type { Dataset } from './datasets.js';
import type { Span } from './extent.js';
import { block } from './selection.js';

/** The values of a partition key, as text. */
export type Bound = readonly (string | null)[];

interface SegmentFields {
  readonly id: string;
  readonly timestampFrom: string;
  readonly timestampTo: string;
  readonly partitionOn: readonly string[];
  readonly hashed: boolean;
  readonly lower: Bound | null;
  readonly upper: Bound | null;
  readonly rows: number;
  readonly events: number;
  readonly bytes: number;
}

export interface Segment extends SegmentFields, Span {
  readonly isRead: boolean;
}

export interface Storage {
  readonly segments: readonly Segment[];
  readonly segmentsRead: number;
  readonly index: string;
  readonly blocksRead: number;
  /** Events that are counted, but in no segment yet. */
  readonly liveEvents: number;
}

/** Uses one request, so that the plan and the segments come from the same version. */
export function storageQuery(dataset: Dataset, query: CountQuery): string {
  const segments = block('segments', [
    'id timestampFrom timestampTo',
    'partitionOn hashed',
    'lower: lowerValues upper: upperValues',
    'rows events bytes',
  ]);
  return block('query', [
    countField(dataset.getCount, query, ['plan { index blocksRead segments { id } }']),
    block(dataset.summary, ['total', segments]),
  ]);
}

export async function fetchStorage(
  client: Client,
  dataset: Dataset,
  query: CountQuery,
  signal: AbortSignal,
): Promise<Storage> {
  const data = await client.request<Record<string, unknown>>(storageQuery(dataset, query), signal);
  const { plan } = data[dataset.getCount] as {
    plan: { index: string; blocksRead: number; segments: { id: string }[] };
  };
  const { total, segments } = data[dataset.summary] as { total: number; segments: SegmentFields[] };
  const read = new Set(plan.segments.map(({ id }) => id));
  return {
    segments: segments.map((segment) => ({
      ...segment,
      fromMs: Date.parse(segment.timestampFrom),
      toMs: Date.parse(segment.timestampTo),
      isRead: read.has(segment.id),
    })),
    segmentsRead: read.size,
    index: plan.index,
    blocksRead: plan.blocksRead,
    liveEvents: segments.reduce((rest, { events }) => rest - events, total),
  };
}

/** The dataset's version, which changes with every write, and its loads that have not ended. */
export async function fetchProgress(
  client: Client,
  dataset: Dataset,
  signal: AbortSignal,
): Promise<{ version: string; loads: Load[] }> {
  const { summary, loads } = await client.request<{ summary: { version: string }; loads: Load[] }>(
    `{ summary: ${dataset.summary} { version } ${LOADS_FIELD} }`,
    signal,
  );
  return { version: summary.version, loads: loads.filter((load) => load.dataset === dataset.name && isActive(load)) };
}
