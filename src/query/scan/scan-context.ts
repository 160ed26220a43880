// The context that a scan runs in.
import type { BlockCache } from '../../catalog/blocks/block-cache.js';
import {
  type DatasetVersion,
  datasetVersionOf,
  EMPTY_DATASET_VERSION,
  type Manifest,
} from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import { RunList } from '../../catalog/version/run-list.js';
import type { Dataset, Gauge } from '../../model/schema/dataset.js';
import type { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { ValueIdCache } from '../aggregates/value-ids.js';

/** What a scan needs. Whoever makes it keeps the version retained until the scans are done. */
export interface ScanContext {
  readonly manifest: Manifest;
  readonly cache: BlockCache;
  readonly valueIds: ValueIdCache;
  readonly timeSlicer: TimeSlicer;
  readonly adjustCost?: (cost: number) => number;
  /** The most readings of a gauge to hold at once. */
  readonly sliceReadingsMax?: number;
}

function withVersion(context: ScanContext, dataset: Dataset, version: DatasetVersion): ScanContext {
  const { cache, valueIds, adjustCost, sliceReadingsMax, timeSlicer } = context;
  const manifest = { ...context.manifest, datasets: new Map([[dataset.name, version]]) };
  return { cache, valueIds, adjustCost, sliceReadingsMax, timeSlicer, manifest };
}

/** The context for reading just some runs of a dataset. */
export function withRuns(context: ScanContext, dataset: Dataset, runs: readonly Run[]): ScanContext {
  return withVersion(context, dataset, { ...EMPTY_DATASET_VERSION, runs: new RunList(runs, { showsLevels: true }) });
}

/** The context for reading a gauge's levels from `tick` on. */
export function forGauge(context: ScanContext, dataset: Dataset, { name }: Gauge, tick: number): ScanContext {
  const version = datasetVersionOf(context.manifest, dataset.name);
  const runs = version.runs.forGauge(name, tick);
  return runs === version.runs ? context : withVersion(context, dataset, { ...version, runs });
}
