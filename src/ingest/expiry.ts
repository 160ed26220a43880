// Applies a dataset's retention.
import { tryDuty } from '../catalog/duties.js';
import { holdingsOf } from '../catalog/manifest.js';
import { badInput } from '../model/errors.js';
import { completeFromMs, describeExpiry, horizonMs } from '../model/retention.js';
import type { Rows } from '../model/rows.js';
import { formatTime, UNIT_MS } from '../model/time.js';
import type { DatasetWriter } from './dataset-writer.js';
import { Workshop } from './workshop.js';

/** Events before it are refused. Undefined if none are. */
export function oldestAdmittedMs({ dataset, services }: DatasetWriter): number | undefined {
  return completeFromMs(dataset, holdingsOf(services.catalog.current, dataset.name).droppedBeforeMs);
}

export function refuseExpired(writer: DatasetWriter, { ticks }: Rows): void {
  const { dataset } = writer;
  const fromMs = oldestAdmittedMs(writer);
  const tickMs = UNIT_MS[dataset.granularity];
  const row = fromMs === undefined ? -1 : ticks.findIndex((tick) => tick * tickMs < fromMs);
  if (row < 0) return;
  const time = formatTime(ticks[row] * tickMs);
  throw badInput(
    `events[${row}].${dataset.time.name}: The time is ${time}. ${describeExpiry(dataset, fromMs as number)}`,
  );
}

/** The instant before which events are due to be dropped, if there are any. */
export function dropDueBeforeMs({ dataset, services }: DatasetWriter): number | undefined {
  if (dataset.retentionMs === undefined) return undefined;
  const beforeMs = horizonMs(dataset, dataset.retentionMs);
  const { runs, head } = holdingsOf(services.catalog.current, dataset.name);
  const tick = beforeMs / UNIT_MS[dataset.granularity];
  return [...runs.all.slice(0, 1), ...head].some(({ firstTick }) => firstTick < tick) ? beforeMs : undefined;
}

/** Runs that lie wholly in expired chunks go without being rewritten. */
export function dropExpired(writer: DatasetWriter): Promise<void> {
  const { dataset, services } = writer;
  const drop = async (): Promise<void> => {
    const dropsBeforeMs = dropDueBeforeMs(writer);
    if (dropsBeforeMs === undefined) return;
    const range = { from: -Infinity, to: dropsBeforeMs / UNIT_MS[dataset.granularity] };
    const events = await writer.replacer.replace({ filter: true, range }, (commit) =>
      Workshop.use(services, dataset, {}, (workshop) => commit(workshop, { dropsBeforeMs })),
    );
    if (events > 0) services.onExpiry?.({ dataset: dataset.name, events, before: formatTime(dropsBeforeMs) });
  };
  return services.catalog.until(
    () => dropDueBeforeMs(writer) === undefined || tryDuty(services.catalog, `expire ${dataset.name}`, drop),
    services.closing,
  );
}
