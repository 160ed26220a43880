// The Prometheus metrics at `/metrics`. No label takes its value from a request, so cardinality is bounded.
import { Counter, Gauge, Registry } from 'prom-client';
import type { DatasetStats, EngineStats } from '../../engine/admin/stats.js';
import { RequestTimes } from './request-times.js';

const DATASET_GAUGES: readonly [name: string, help: string, of: Exclude<keyof DatasetStats, 'name'>][] = [
  ['tallyql_events', 'Events that are stored.', 'events'],
  ['tallyql_live_events', 'Events that are in no segment yet.', 'liveEvents'],
  ['tallyql_segments', 'Segments.', 'segments'],
  ['tallyql_segment_bytes', 'The stored size of the segments.', 'segmentBytes'],
  ['tallyql_compaction_backlog_segments', 'Segments that are due to be merged.', 'backlogSegments'],
];

function registerSources(sources: EngineStats['sources'], registers: Registry[]): void {
  if (sources.length === 0) return;
  const described = (name: string, help: string, ...more: string[]) => ({
    name: `tallyql_kafka_${name}`,
    help,
    labelNames: ['dataset', 'source', ...more],
    registers,
  });
  const failing = new Gauge(described('failing', 'Whether a source, or a partition of it, cannot be read.'));
  const events = new Counter(described('events_total', 'Events that this server has added from a source.'));
  const repeats = new Counter(described('duplicates_total', 'Events that it has left out for their ids.'));
  const lag = new Gauge(described('lag', 'Offsets that are yet to be stored.', 'partition'));
  const rejected = new Counter(described('rejected_total', 'Messages that were not counted.', 'partition'));
  for (const { dataset, name: source, error, added, duplicates, partitions } of sources) {
    failing.set({ dataset, source }, error ? 1 : 0);
    events.inc({ dataset, source }, added);
    repeats.inc({ dataset, source }, duplicates);
    for (const status of partitions) {
      lag.set({ dataset, source, partition: status.partition }, status.lag);
      rejected.inc({ dataset, source, partition: status.partition }, status.rejected);
    }
  }
}

export class Metrics {
  readonly #registry = new Registry();
  readonly requestTimes = new RequestTimes();
  readonly errors = this.#counter(
    'tallyql_request_errors_total',
    'Requests that failed, by their first error.',
    'code',
  );
  readonly added = this.#counter('tallyql_ingested_events_total', 'Events that were added.', 'dataset', 'by');
  readonly duplicates = this.#counter('tallyql_duplicate_events_total', 'Events left out as repeats.', 'dataset', 'by');
  readonly loads = this.#counter('tallyql_loads_total', 'Loads that have ended.', 'dataset', 'state');

  get contentType(): string {
    return this.#registry.contentType;
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }

  /** Values that describe current state are collected here, so they cost nothing between scrapes. */
  render({ datasets, sources, cache }: EngineStats, subscriptions: number): Promise<string> {
    const now = new Registry();
    const registers = [now];
    now.registerMetric(this.requestTimes.metric);
    for (const [name, help, of] of DATASET_GAUGES) {
      const gauge = new Gauge({ name, help, labelNames: ['dataset'], registers });
      for (const dataset of datasets) gauge.set({ dataset: dataset.name }, dataset[of]);
    }
    registerSources(sources, registers);
    const gauge = (name: string, help: string, value: number): void => new Gauge({ name, help, registers }).set(value);
    const total = (name: string, help: string, value: number): void =>
      new Counter({ name, help, registers }).inc(value);
    const { user, system } = process.cpuUsage();
    total('tallyql_cache_hits_total', 'Blocks that were found in memory.', cache.hits);
    total('tallyql_cache_misses_total', 'Blocks that were read from the store.', cache.misses);
    gauge('tallyql_cache_bytes', 'The memory that cached blocks take.', cache.usedBytes);
    gauge('tallyql_subscriptions', 'Subscriptions that are open.', subscriptions);
    gauge('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss());
    total('process_cpu_seconds_total', 'Processor time.', (user + system) / 1e6);
    return Registry.merge([this.#registry, now]).metrics();
  }
}
