// Builds the runs that hold a gauge's last level in each series, a row for each, which only `latest` and `integral` read.
// Retention leaves one in place of the events that it drops, and a summary is one too.
import type { NewRun } from '../../catalog/version/edit.js';
import type { Run } from '../../catalog/version/run.js';
import type { Scope } from '../../columnar/row-filter.js';
import type { Rows } from '../../columnar/rows.js';
import { RowsBuilder } from '../../columnar/rows-builder.js';
import { negate, relaxTo } from '../../model/filter/filter.js';
import { type Dataset, type Dimension, type Gauge, gaugesOf } from '../../model/schema/dataset.js';
import { namesOf, narrowLayout } from '../../model/schema/layout.js';
import { UNIT_MS } from '../../model/time/time.js';
import { type Steps, TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { BuildContext } from '../build/build-context.js';
import { buildRuns } from '../build/pipeline.js';
import { spillRows, spillRuns } from '../build/rebuild.js';
import type { Batch } from '../build/tasks/gather.js';
import type { Reading, ScopeReader } from '../scope-reader.js';

const BATCH_ROWS = 4096;

function levelsDataset(dataset: Dataset, gauge: Gauge): Dataset {
  const dimensions = narrowLayout(dataset, gauge.per).dimensions as Dimension[];
  const unindexed = { indexes: gauge.per.length > 0 ? [gauge.per] : [], partition: { timeChunk: 'ALL' } } as const;
  return { ...dataset, ...unindexed, dimensions, measures: [gauge], eventId: undefined, keepsEvents: false };
}

function* toRows(dataset: Dataset, readings: Iterable<Reading>): Steps<Rows[]> {
  const batches: Rows[] = [];
  let builder = new RowsBuilder(dataset);
  for (const { key, tick, level } of readings) {
    builder.add(tick * UNIT_MS[dataset.granularity], key, [level], null);
    if (builder.length < BATCH_ROWS) continue;
    batches.push(builder.finish());
    builder = new RowsBuilder(dataset);
    yield;
  }
  return builder.length > 0 ? [...batches, builder.finish()] : batches;
}

async function build(context: BuildContext, dataset: Dataset, batches: readonly Batch[]): Promise<NewRun[]> {
  const runs = await buildRuns(context, { dataset, declared: dataset.partition }, batches);
  // Dated before every generation, so that a removal which began before this rewrite still reaches them.
  return runs.map((run) => ({ ...run, levelsOf: dataset.measures[0].name, asOf: 0, idsAsOf: 0 }));
}

/** A new run with each series' last level before `tick`, or none. The version of `runs` must be retained. */
export async function buildLastLevels(
  context: BuildContext,
  reader: ScopeReader,
  gauge: Gauge,
  runs: readonly Run[],
  tick: number,
): Promise<NewRun[]> {
  const dataset = levelsDataset(context.dataset, gauge);
  const readings = await reader.lastReadings(context.dataset, gauge, runs, tick);
  const rows = await new TimeSlicer().run(toRows(dataset, readings));
  return build(context, dataset, await spillRows(context, rows, dataset));
}

/** The levels that a removal takes from a run of them: those whose event it would have taken, whatever else that held. */
export function scopeOfLevels({ filter, range }: Scope, { layout }: Run): Scope {
  return { filter: negate(relaxTo(negate(filter), namesOf(layout.dimensions))), range };
}

/** What takes the place of a run of levels, less those in `scope`. */
export async function withoutLevels(context: BuildContext, run: Run, scope: Scope): Promise<NewRun[]> {
  const gauge = gaugesOf(context.dataset).find(({ name }) => name === run.levelsOf) as Gauge;
  const dataset = levelsDataset(context.dataset, gauge);
  const unpacked = await spillRuns(context, [run], dataset, { scope, fate: 'freed' });
  return build(
    context,
    dataset,
    unpacked.map(({ batch }) => batch),
  );
}
