// Summarises a gauge's old runs in one run of each series' last level. Without it, a query that does not list its series
// would have to look through every earlier run, since any of them may hold one that has been quiet ever since.
import { tryWithLock } from '../../catalog/coordination/leased-lock.js';
import { Superseded } from '../../catalog/version/edit.js';
import { datasetVersionOf, type Manifest } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import { type Dataset, type Gauge, gaugesOf } from '../../model/schema/dataset.js';
import { UNIT_MS } from '../../model/time/time.js';
import { BuildContext } from '../build/build-context.js';
import type { ScopeReader } from '../scope-reader.js';
import type { IngestServices } from '../services.js';
import { buildLastLevels } from './level-runs.js';

const SOURCES_MIN = 3;
/** Any change to an old run drops the summary, so making it again is held to about this share of the time. */
const TIME_SHARE_MAX = 1 / 20;

export class LevelSummaries {
  readonly #services: IngestServices;
  readonly #dataset: Dataset;
  readonly #reader: ScopeReader;
  readonly #lagMs: number;
  #notBeforeMs = 0;

  constructor(services: IngestServices, dataset: Dataset, reader: ScopeReader, lagMs: number) {
    this.#services = services;
    this.#dataset = dataset;
    this.#reader = reader;
    this.#lagMs = lagMs;
  }

  get isDue(): boolean {
    const { current } = this.#services.catalog;
    const isWorthIt = (gauge: Gauge): boolean => this.#sourcesOf(current, gauge).length >= SOURCES_MIN;
    return performance.now() >= this.#notBeforeMs && gaugesOf(this.#dataset).some(isWorthIt);
  }

  /** Gives up on a gauge whose old runs change meanwhile, or that another process is summarising. */
  async summarise(): Promise<void> {
    const { catalog } = this.#services;
    const startMs = performance.now();
    try {
      for (const gauge of gaugesOf(this.#dataset))
        await tryWithLock(catalog, `summarise ${this.#dataset.name} ${gauge.name}`, () =>
          catalog.reading((manifest) => this.#summarise(gauge, this.#sourcesOf(manifest, gauge))),
        );
    } finally {
      this.#notBeforeMs = startMs + (performance.now() - startMs) / TIME_SHARE_MAX;
    }
  }

  /** The gauge's summary so far, and the old runs that it does not cover. */
  #sourcesOf(manifest: Manifest, gauge: Gauge): Run[] {
    const runs = datasetVersionOf(manifest, this.#dataset.name).runs.forGauge(gauge.name, Infinity);
    const tickMs = UNIT_MS[this.#dataset.granularity];
    const endTick = (Math.min(Date.now(), runs.lastTick * tickMs) - this.#lagMs) / tickMs;
    return runs.all.filter(({ lastTick, covers }) => covers || lastTick < endTick);
  }

  async #summarise(gauge: Gauge, sources: readonly Run[]): Promise<void> {
    if (sources.length < SOURCES_MIN) return;
    const covers = sources.flatMap((run) => run.covers ?? run.id);
    await BuildContext.use(this.#services, this.#dataset, { isBackground: true }, async (context) => {
      const runs = await buildLastLevels(context, this.#reader, gauge, sources, Infinity);
      if (runs.length === 0) return;
      const remove = sources.filter((run) => run.covers);
      await context.commit({ add: runs.map((run) => ({ ...run, covers })), remove, changes: [] });
    }).catch((error) => {
      if (!(error instanceof Superseded)) throw error;
    });
  }
}
