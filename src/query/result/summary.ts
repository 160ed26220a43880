// Summarises a dataset and its segments from the manifest alone, without reading blocks.

import { datasetVersionOf, type Manifest } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { completeFromMs } from '../../model/time/retention.js';
import { formatTime, UNIT_MS } from '../../model/time/time.js';
import { toOutput } from '../../model/values/coerce.js';
import type { Tuple } from '../../model/values/values.js';
import { sumEvents } from '../../util/lists.js';

type BoundValues = readonly (string | null)[] | null;

export interface SegmentSummary {
  readonly id: string;
  readonly timestampFrom: number;
  readonly timestampTo: number;
  readonly partitionOn: readonly string[];
  readonly hashed: boolean;
  readonly lower: string | null;
  readonly upper: string | null;
  readonly lowerValues: BoundValues;
  readonly upperValues: BoundValues;
  readonly rows: number;
  readonly events: number;
  readonly bytes: number;
}

/** Times are in milliseconds. */
export interface DatasetSummary {
  readonly name: string;
  readonly version: number;
  readonly total: number;
  readonly first: number | null;
  readonly last: number | null;
  readonly completeFrom: number | null;
  readonly closedBefore: number | null;
  segments(): SegmentSummary[];
}

/** Formats each value of a segment's bound. Values after the partition key occur where a hot key is split. */
function valuesOfBound(bound: Tuple | undefined, run: Run, tickMs: number): BoundValues {
  if (!bound?.length) return null;
  const { dimensions } = run.layout;
  const columns = [
    ...(run.by === 'HASH' ? (['hash'] as const) : []),
    ...dimensions.slice(0, run.on.length),
    'time' as const,
  ];
  return bound.map((value, position) => {
    if (value === null) return null;
    const column = columns[position] ?? dimensions[run.on.length + position - columns.length] ?? 'hash';
    if (column === 'hash') return `#${(value as number).toString(16).padStart(8, '0')}`;
    return column === 'time'
      ? formatTime((value as number) * tickMs)
      : String(toOutput(value, { ...column, scale: 0 }));
  });
}

const describeBound = (values: BoundValues): string | null => values?.map(String).join(', ') ?? null;

export function summariseSegment(dataset: Dataset, run: Run, number: number): SegmentSummary {
  const { firstTick, lastTick, lower, upper, rows, events, bytes } = run.segments[number];
  const tickMs = UNIT_MS[dataset.granularity];
  const [lowerValues, upperValues] = [lower, upper].map((bound) => valuesOfBound(bound, run, tickMs));
  return {
    id: `${run.id}.${number}`,
    timestampFrom: firstTick * tickMs,
    timestampTo: (lastTick + 1) * tickMs,
    partitionOn: run.on,
    hashed: run.by === 'HASH',
    lower: describeBound(lowerValues),
    upper: describeBound(upperValues),
    lowerValues,
    upperValues,
    rows,
    events,
    bytes,
  };
}

export function summarise(manifest: Manifest, dataset: Dataset): DatasetSummary {
  const { runs, head, droppedBeforeMs, closedBeforeMs } = datasetVersionOf(manifest, dataset.name);
  const tickMs = UNIT_MS[dataset.granularity];
  const parts = [...runs.all, ...head];
  return {
    name: dataset.name,
    version: manifest.version,
    total: sumEvents(parts),
    first: parts.length > 0 ? tickMs * parts.reduce((min, { firstTick }) => Math.min(min, firstTick), Infinity) : null,
    last: parts.length > 0 ? tickMs * parts.reduce((max, { lastTick }) => Math.max(max, lastTick), -Infinity) : null,
    completeFrom: completeFromMs(dataset, droppedBeforeMs) ?? null,
    closedBefore: closedBeforeMs ?? null,
    segments: () => runs.all.flatMap((run) => run.segments.map((_, number) => summariseSegment(dataset, run, number))),
  };
}
