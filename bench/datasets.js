// The data that is measured. Except in the usage log, peers call its columns t (seconds), a and b (the dimensions) and
// m (the measure).
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DATA_DIR, eventFile, FIRST_SECOND, SERVICES, USERS, userOfRank, YEAR_SECONDS } from './generator.js';
import { storageNamed } from './storage/log.js';
import { DEFINITION, usageFile } from './usage/log.js';

/** The size at which a query takes only what it costs to ask anything. */
export const ONE_ROW = '0.000001M';

const indexes = (a, b) => `@index(on: ["${a}"]) @index(on: ["${b}"]) @index(on: ["${a}", "${b}"])`;

/** `ranks` bound the hot, middling and rare keys. `as` is in order of falling frequency, and `bs` in order of value. */
function generated(events, hasBytes) {
  return {
    csv: eventFile(events, { hasBytes }),
    events,
    sdl: `type Event @dataset ${indexes('userId', 'serviceId')} { timestamp: Timestamp! userId: Int serviceId: Int ${hasBytes ? 'bytes: Int @measure' : ''} }`,
    a: 'userId',
    b: 'serviceId',
    m: hasBytes ? 'bytes' : undefined,
    isText: false,
    firstSecond: FIRST_SECOND,
    seconds: YEAR_SECONDS,
    as: Array.from({ length: USERS }, (_, rank) => userOfRank(rank)),
    bs: Array.from({ length: SERVICES }, (_, index) => index + 1),
    ranks: { hot: [0, 10], middling: [100, 1000], rare: [10_000, USERS] },
  };
}

/** US Bureau of Transportation Statistics data, from the vega-datasets package, written once as CSV for every side. */
export async function prepareFlights() {
  const csv = join(DATA_DIR, 'flights.csv');
  if (existsSync(`${csv}.keys.json`)) return;
  mkdirSync(DATA_DIR, { recursive: true });
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const connection = await (await DuckDBInstance.create()).connect();
  const source = `'${join(import.meta.dirname, 'node_modules/vega-datasets/data/flights-3m.parquet')}'`;
  await connection.run(
    `copy (select epoch(date)::bigint as timestamp, origin, destination, distance from ${source}) to '${csv}'`,
  );
  const column = async (sql) => (await connection.runAndReadAll(sql)).getColumns()[0];
  const as = await column(`select origin from ${source} group by 1 order by count(*) desc, 1`);
  writeFileSync(
    `${csv}.keys.json`,
    JSON.stringify({ as, bs: await column(`select distinct destination from ${source} order by 1`) }),
  );
}

function flights() {
  const csv = join(DATA_DIR, 'flights.csv');
  const { as, bs } = JSON.parse(readFileSync(`${csv}.keys.json`, 'utf8'));
  return {
    csv,
    sdl: `type Event @dataset ${indexes('origin', 'destination')} { timestamp: Timestamp! origin: String destination: String distance: Int @measure }`,
    a: 'origin',
    b: 'destination',
    m: 'distance',
    isText: true,
    firstSecond: Date.UTC(2001, 0, 1) / 1000,
    seconds: 181 * 86_400,
    as,
    bs,
    ranks: { hot: [0, 10], middling: [30, 100], rare: [150, as.length] },
  };
}

export const eventsIn = (size) => Math.round(1e6 * Number.parseFloat(size));
/** `usage` or `storage`, which have sides of their own. Undefined for the narrow data and the flights. */
export const logOf = (name) => /^(usage|storage)-/.exec(name)?.[1];

/** `flights`, a usage log such as `usage-2M`, a storage log, or narrow data such as `10M`, which with `-plain` has no measure. */
export function datasetNamed(name) {
  if (name === 'flights') return flights();
  if (logOf(name) === 'storage') return storageNamed(name);
  if (!logOf(name)) return generated(eventsIn(name), !name.endsWith('-plain'));
  const events = eventsIn(name.slice('usage-'.length));
  return { csv: usageFile(events), events, sdl: DEFINITION };
}
