// Engine statistics for monitoring. Collecting them reads no blocks.
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { SourceStatus } from '../../ingest/kafka/consumer.js';
import { sumEvents } from '../../util/lists.js';
import type { Engine } from '../engine.js';

export interface DatasetStats {
  readonly name: string;
  readonly events: number;
  /** Events not yet flushed to a segment. */
  readonly liveEvents: number;
  readonly segments: number;
  readonly segmentBytes: number;
  /** The segments that background merges are due to rewrite. */
  readonly backlogSegments: number;
}

export interface EngineStats {
  readonly datasets: readonly DatasetStats[];
  readonly sources: readonly SourceStatus[];
  readonly cache: { readonly hits: number; readonly misses: number; readonly usedBytes: number };
}

export function readStats(engine: Engine): EngineStats {
  const { hits, misses, usedBytes } = engine.cache;
  const datasets = engine.datasets.map((dataset) => {
    const { runs, head } = datasetVersionOf(engine.catalog.current, dataset.name);
    const due = engine.writer(dataset).compactor.mergesDue.flat();
    return {
      name: dataset.name,
      events: sumEvents(runs.all) + sumEvents(head),
      liveEvents: sumEvents(head),
      segments: runs.segments,
      segmentBytes: runs.all.flatMap(({ segments }) => segments).reduce((sum, { bytes }) => sum + bytes, 0),
      backlogSegments: due.reduce((sum, { segments }) => sum + segments.length, 0),
    };
  });
  return { datasets, sources: engine.consumers.statuses, cache: { hits, misses, usedBytes } };
}
