// `tallyql demo`: serves generated events from a temporary store.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { mix } from '../../util/random.js';
import { withExample } from '../flags/flags.js';
import { type AddressFlags, addAddressFlags, serve } from './serve.js';

const EVENTS = 200_000;
const USERS = 200;
const SERVICES = 10;
const SPAN_SECONDS = 30 * 86_400;

/** Skewed towards low ids and the first ten seconds, so that `timestampFrom: 0, timestampTo: 5` finds events. */
function exampleCsv(): string {
  const lines = ['timestamp,userId,serviceId'];
  let draws = 0;
  const random = (): number => mix(++draws) / 2 ** 32;
  const skewed = (count: number): number => 1 + Math.floor(count * random() ** 2);
  for (let event = 0; event < EVENTS; event++) {
    const seconds = Math.floor(random() * (event % 20 === 0 ? 10 : SPAN_SECONDS));
    lines.push(`${seconds},${skewed(USERS)},${skewed(SERVICES)}`);
  }
  return `${lines.join('\n')}\n`;
}

async function demo(flags: AddressFlags): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'tallyql-demo-'));
  try {
    const file = join(folder, 'example.csv');
    await writeFile(file, exampleCsv());
    const values = new Map([
      ['userId', 5],
      ['serviceId', 2],
    ]);
    await serve(
      [file],
      { ...flags, logLevel: 'WARN', data: join(folder, 'store'), targetRows: EVENTS / 8 },
      { timeMs: 0, values },
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function demoCommand(): Command {
  const command = new Command('demo').description('serve generated events from a store that is deleted on exit');
  return withExample(addAddressFlags(command), 'tallyql demo --port 4001').action(demo);
}
