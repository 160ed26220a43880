// The memory that a large file of each text format takes to load.

import assert from 'node:assert/strict';
import { closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { drawEvent, seededRandom } from '../generator.js';
import { figure, inScratchFolder, MIB, note, table } from '../measuring.js';
import { startSide } from '../side.js';
import { atMost, greatest } from '../targets.js';

const BATCH_EVENTS = 200_000;
const COLUMNS = ['timestamp', 'userId', 'serviceId', 'bytes', 'agent'];
const AGENT = 'client/4.2 (linux; x86_64), "beta" build';

const delimited = (mark) => ({
  start: `${COLUMNS.join(mark)}\n`,
  record: (event) =>
    `${[event.timestamp, event.userId, event.serviceId, event.bytes, `"${AGENT.replaceAll('"', '""')}"`].join(mark)}\n`,
});
const FORMATS = {
  CSV: delimited(','),
  TSV: delimited('\t'),
  'JSON Lines': { record: (event) => `${JSON.stringify(event)}\n` },
  'JSON array': { start: '[', record: (event) => JSON.stringify(event), between: ',', end: ']' },
};

/** One batch of events, again and again, each time in another year. Gives the number of events. */
function writeFile(path, { start = '', record, between = '', end = '' }, bytesMin) {
  const random = seededRandom(4);
  const batch = Array.from({ length: BATCH_EVENTS }, () => {
    const event = drawEvent(random);
    return record({ ...event, timestamp: new Date(1000 * event.timestamp).toISOString(), agent: AGENT });
  }).join(between);
  const file = openSync(path, 'w');
  let batches = 0;
  for (let bytes = writeSync(file, start); bytes < bytesMin; batches++) {
    bytes += writeSync(file, (batches > 0 ? between : '') + batch.replaceAll('2023-', `${1900 + batches}-`));
  }
  writeSync(file, end);
  closeSync(file);
  return batches * BATCH_EVENTS;
}

export async function measure({ quick }) {
  const bytes = quick ? 5e7 : 2e9;
  const formats = {};
  for (const [name, format] of Object.entries(FORMATS)) {
    note(`a large file of ${name}`);
    formats[name] = await inScratchFolder(async (folder) => {
      const path = join(folder, 'events');
      const events = writeFile(path, format, bytes);
      const side = await startSide('tallyql', '0.1M', folder, { importDir: folder });
      const loadMs = await side.call('load', { path });
      assert.equal(await side.call('total'), events);
      return { events, loadMs, peakBytes: (await side.close()).peakBytes };
    });
  }
  return { bytes, formats };
}

export function report({ bytes, formats }) {
  const rows = Object.entries(formats).map(([name, { events, loadMs, peakBytes }]) => [
    name,
    figure(events),
    figure(loadMs / 1000),
    figure(peakBytes / MIB),
  ]);
  return `### Large files

A file of ${figure(bytes / 1e9)} GB in each format, with ISO 8601 times, a measure, and a column of quoted text that is ignored.

${table(['', 'Events', 'Seconds', 'Peak memory, MiB'], rows)}`;
}

export function targets({ formats }) {
  const peakBytes = greatest(Object.values(formats), (format) => format.peakBytes);
  return [atMost('formats-memory', 'MiB to load a large file, worst format', peakBytes / MIB, 1024)];
}
