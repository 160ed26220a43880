// A seeded log of storage levels: the usage log's customers, with five volumes each. Every volume is a series.
import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DATA_DIR, seededRandom } from '../generator.js';
import { CUSTOMERS, DAY_MS, FIRST_MS, uuid } from '../usage/log.js';

const DEFINITION = `type Storage @dataset(granularity: MILLISECOND) {
  at: Timestamp!
  id: ID! @eventId
  customer: ID!
  volume: String!
  megabytes: Int @gauge(per: ["customer", "volume"])
}`;

const VOLUMES = ['backups', 'data', 'images', 'logs', 'scratch'];
const MONTH_MS = 30 * DAY_MS;
const READINGS_A_MONTH = 9;
const MEGABYTES_MAX = 500_000;
/** The month that is asked about, which is the log's last. */
export const MONTH = { fromMs: FIRST_MS, toMs: FIRST_MS + MONTH_MS };

export const storageOf = (series, earlierMonths) => `storage-${series}-${earlierMonths}`;
export const eventsOf = (series, earlierMonths) => series * READINGS_A_MONTH * (earlierMonths + 1);

/** The series' key. A customer's series have consecutive numbers. */
const keyOf = (series) => ({
  customer: CUSTOMERS[Math.floor(series / VOLUMES.length)],
  volume: VOLUMES[series % VOLUMES.length],
});

/** Each series has one reading at a random time in each stretch. A stretch's readings are the same in any log that has it. */
function linesOf(series, stretch) {
  const random = seededRandom(1000 + stretch);
  const stretchMs = MONTH_MS / READINGS_A_MONTH;
  return Array.from({ length: series }, (_, number) => {
    const at = new Date(MONTH.toMs - (stretch + 1) * stretchMs + Math.floor(random() * stretchMs)).toISOString();
    return `${[at, uuid(random), ...Object.values(keyOf(number)), Math.floor(MEGABYTES_MAX ** random())]}\n`;
  }).sort();
}

function storageFile(series, earlierMonths) {
  const path = join(DATA_DIR, `${storageOf(series, earlierMonths)}.csv`);
  if (existsSync(path)) return path;
  mkdirSync(DATA_DIR, { recursive: true });
  const file = openSync(`${path}.part`, 'w');
  writeFileSync(file, 'at,id,customer,volume,megabytes\n');
  for (let stretch = eventsOf(1, earlierMonths) - 1; stretch >= 0; stretch--)
    writeFileSync(file, linesOf(series, stretch).join(''));
  closeSync(file);
  renameSync(`${path}.part`, path);
  return path;
}

/** Takes a name from `storageOf`. */
export function storageNamed(name) {
  const [series, earlierMonths] = name.split('-').slice(1).map(Number);
  return { csv: storageFile(series, earlierMonths), events: eventsOf(series, earlierMonths), sdl: DEFINITION, series };
}

/** A function that draws the values of `kind.keys`. */
export function storageDrawer({ series }, { keys }, seed) {
  const random = seededRandom(seed);
  return () => {
    const key = keyOf(Math.floor(random() * series));
    return Object.fromEntries(keys.map((name) => [name, key[name]]));
  };
}
