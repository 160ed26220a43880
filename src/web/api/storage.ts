// Queries for the Segments tab: the dataset's segments, which of them a query read, and the loads.
import type { Client } from './client.js';
import { block, type CountQuery, countField } from './count-query.js';
import type { Dataset } from './datasets.js';
import type { Span } from './extent.js';

interface SegmentFields {
  readonly id: string;
  readonly timestampFrom: string;
  readonly timestampTo: string;
  readonly partitionOn: readonly string[];
  readonly hashed: boolean;
  readonly lower: string | null;
  readonly upper: string | null;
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

export interface Load {
  readonly id: string;
  readonly dataset: string;
  readonly files: readonly string[];
  readonly state: string;
  readonly phase: string | null;
  readonly progress: number | null;
  readonly events: number;
  readonly dryRun: boolean | null;
  readonly rejected: number | null;
  readonly skipped: readonly string[] | null;
  readonly error: string | null;
}

export interface Activity {
  readonly version: string;
  readonly loads: readonly Load[];
}

const LOADS_FETCHED = 100;

/** Uses one request, so that the plan and the segments come from the same version. */
export function storageQuery(dataset: Dataset, query: CountQuery): string {
  const segments = block('segments', [
    'id timestampFrom timestampTo',
    'partitionOn hashed lower upper',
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

export async function fetchActivity(client: Client, dataset: Dataset, signal: AbortSignal): Promise<Activity> {
  const loads = `loads(first: ${LOADS_FETCHED}) { id dataset files state phase progress events dryRun rejected skipped error }`;
  const data = await client.request<{ summary: { version: string }; loads: Load[] }>(
    `{ summary: ${dataset.summary} { version } ${loads} }`,
    signal,
  );
  return { version: data.summary.version, loads: data.loads.filter((load) => load.dataset === dataset.name) };
}
