// `tallyql demo`: serves generated events from a temporary store.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { createSnapshot } from '../../engine/admin/snapshots.js';
import type { Engine } from '../../engine/engine.js';
import { voidEvents } from '../../ingest/correct/void-events.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { readBundledSchema } from '../../model/schema/definition-fields.js';
import { formatTime, UNIT_MS } from '../../model/time/time.js';
import { fileInput } from '../../sources/io/inputs.js';
import { Draws } from '../demo/draws.js';
import { USAGE_COLUMNS, USAGE_DAYS, UsageEvents } from '../demo/usage-events.js';
import { withExample } from '../flags/flags.js';
import { localLoader } from '../loading.js';
import { tell } from '../output.js';
import { type AddressFlags, addAddressFlags, serve } from './serve.js';

const EVENTS = 200_000;
const USERS = 200;
const SERVICES = 10;
const SPAN_SECONDS = 30 * 86_400;
const USAGE_GAP_MS = 30_000;
const LIVE_GAP_MS = 3000;
const REFUND_DAYS_AGO = 10;

/** Skewed towards low ids and the first ten seconds, so that `timestampFrom: 0, timestampTo: 5` finds events. */
function exampleCsv(): string {
  const lines = ['timestamp,userId,serviceId'];
  const draws = new Draws();
  for (let event = 0; event < EVENTS; event++) {
    const seconds = Math.floor(draws.share() * (event % 20 === 0 ? 10 : SPAN_SECONDS));
    lines.push(`${seconds},${1 + draws.skewed(USERS)},${1 + draws.skewed(SERVICES)}`);
  }
  return `${lines.join('\n')}\n`;
}

/** Takes a snapshot and then voids a day of one customer, so that the snapshot differs from now. */
async function correctUsage(engine: Engine, dataset: Dataset): Promise<void> {
  await createSnapshot(engine, 'before-refund');
  const timestampTo = (Math.floor(Date.now() / UNIT_MS.DAY) - REFUND_DAYS_AGO) * UNIT_MS.DAY;
  await voidEvents(engine.writer(dataset), {
    where: { customer: { eq: 'Acme' } },
    timestampFrom: formatTime(timestampTo - UNIT_MS.DAY),
    timestampTo: formatTime(timestampTo),
    reason: 'Refund for a day of failed calls',
  });
}

/** Loads the days up to now, and then keeps adding events until the server stops. */
async function fillUsage(folder: string, engine: Engine, stopped: AbortSignal): Promise<void> {
  const dataset = engine.dataset('Usage');
  const firstMs = Date.now() - USAGE_DAYS * UNIT_MS.DAY;
  const usage = new UsageEvents(firstMs);
  const lines = Array.from(usage.between(firstMs, Date.now(), USAGE_GAP_MS), (event) =>
    USAGE_COLUMNS.map((name) => event[name]),
  );
  const file = join(folder, 'usage.csv');
  await writeFile(file, [USAGE_COLUMNS, ...lines].join('\n'));
  await localLoader(engine, dataset)({ inputs: [await fileInput(file)], options: {}, signal: stopped });
  stopped.throwIfAborted();
  await correctUsage(engine, dataset);
  const addOne = () =>
    engine
      .writer(dataset)
      .ingest([usage.at(Date.now())])
      .catch(({ message }) => tell(message));
  const timer = setInterval(addOne, LIVE_GAP_MS).unref();
  stopped.addEventListener('abort', () => clearInterval(timer));
}

async function demo(flags: AddressFlags): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'tallyql-demo-'));
  try {
    const file = join(folder, 'example.csv');
    await writeFile(file, exampleCsv());
    const schema = join(folder, 'schema.graphql');
    await writeFile(schema, readBundledSchema('default') + readBundledSchema('demo'));
    const values = new Map([
      ['userId', 5],
      ['serviceId', 2],
    ]);
    await serve(
      [file],
      { ...flags, schema, logLevel: 'WARN', data: join(folder, 'store'), targetRows: EVENTS / 8 },
      { exampleEvent: { timeMs: 0, values }, prepare: (engine, stopped) => fillUsage(folder, engine, stopped) },
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function demoCommand(): Command {
  const command = new Command('demo').description('serve generated events from a store that is deleted on exit');
  return withExample(addAddressFlags(command), 'tallyql demo --port 4001').action(demo);
}
