// A seeded usage log of an API: UUID ids, text keys, five dimensions, three measures and millisecond times.
// Every size has the same 90 days and the same customers, so a larger log is only denser.
import { closeSync, existsSync, mkdirSync, openSync, readSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DATA_DIR, seededRandom } from '../generator.js';

/** What a new user writes: no `@index` and no `@partition`. */
export const DEFINITION = `type Usage @dataset(granularity: MILLISECOND) {
  at: Timestamp!
  id: ID! @eventId
  customer: ID!
  apiKey: String
  model: String
  region: String
  status: Int
  inputTokens: Int @measure
  outputTokens: Int @measure
  cost: Decimal @measure(scale: 6)
}`;

export const DAY_MS = 86_400_000;
export const DAYS = 90;
export const FIRST_MS = Date.UTC(2026, 0, 1);
export const MODELS = Array.from({ length: 12 }, (_, rank) => `model-${'wxyz'[rank % 4]}-${1 << rank}k`);
export const REGIONS = ['us-east-1', 'us-west-2', 'eu-central-1', 'eu-west-1', 'ap-south-1', 'sa-east-1'];

const CUSTOMER_COUNT = 20_000;
const KEYS_EACH = 3;
const ERROR_STATUSES = [400, 429, 500, 503];
const [LATE_SHARE, ROAMING_SHARE, ERROR_SHARE] = [0.02, 0.1, 0.04];
/** The file ends each batch with one of its lines again, as a retrying client would. */
const BATCH_EVENTS = 1000;

const HEX = Array.from({ length: 2 ** 16 }, (_, number) => number.toString(16).padStart(4, '0'));
const hex = (random) => HEX[Math.floor(random() * 2 ** 16)];
export const uuid = (r) => `${hex(r)}${hex(r)}-${hex(r)}-${hex(r)}-${hex(r)}-${hex(r)}${hex(r)}${hex(r)}`;

/** A whole number below `count`. A uniform logarithm makes the chance of each fall as 1 / rank. */
const skewed = (random, count) => Math.floor(Math.exp(random() * Math.log(count + 1))) - 1;

const customerRandom = seededRandom(11);

/** From the busiest down. */
export const CUSTOMERS = Array.from({ length: CUSTOMER_COUNT }, () => uuid(customerRandom));

const API_KEYS = Array.from(
  { length: CUSTOMER_COUNT * KEYS_EACH },
  () => `sk-${hex(customerRandom)}${hex(customerRandom)}${hex(customerRandom)}${hex(customerRandom)}`,
);

export const startOfDay = (day) => new Date(FIRST_MS + day * DAY_MS).toISOString();

/** The rank of the customer who has about `perDay` events a day in a log of `events`. */
export function rankWith(perDay, events) {
  return Math.max(0, Math.round(events / DAYS / Math.log(CUSTOMER_COUNT + 1) / perDay - 1.5));
}

/** An event at `atMs`, with a new id. */
export function drawUsage(random, atMs, rank = skewed(random, CUSTOMER_COUNT)) {
  const model = skewed(random, MODELS.length);
  const inputTokens = skewed(random, 30_000);
  const outputTokens = skewed(random, 4000);
  const micros = (model + 1) * (inputTokens + 4 * outputTokens);
  return {
    at: new Date(atMs).toISOString(),
    id: uuid(random),
    customer: CUSTOMERS[rank],
    apiKey: API_KEYS[KEYS_EACH * rank + skewed(random, KEYS_EACH)],
    model: MODELS[model],
    region: REGIONS[random() < ROAMING_SHARE ? skewed(random, REGIONS.length) : rank % REGIONS.length],
    status: random() < ERROR_SHARE ? ERROR_STATUSES[skewed(random, ERROR_STATUSES.length)] : 200,
    inputTokens,
    outputTokens,
    cost: `${Math.floor(micros / 1e6)}.${String(micros % 1e6).padStart(6, '0')}`,
  };
}

/** Yields the log in batches, in order of arrival. A late event belongs anywhere before its arrival. */
export function* usageBatches(events) {
  const random = seededRandom(12);
  for (let first = 0; first < events; first += BATCH_EVENTS) {
    yield Array.from({ length: Math.min(BATCH_EVENTS, events - first) }, (_, offset) => {
      const arrivalMs = (DAYS * DAY_MS * (first + offset)) / events;
      return drawUsage(random, FIRST_MS + Math.floor(arrivalMs * (random() < LATE_SHARE ? random() : 1)));
    });
  }
}

/** The path of a CSV file with this many distinct events, which is written if it is not there yet. */
export function usageFile(events) {
  const path = join(DATA_DIR, `usage-${events}.csv`);
  if (existsSync(path)) return path;
  mkdirSync(DATA_DIR, { recursive: true });
  const file = openSync(`${path}.part`, 'w');
  writeFileSync(file, `${Object.keys(drawUsage(seededRandom(0), 0))}\n`);
  for (const batch of usageBatches(events)) {
    const lines = batch.map((event) => Object.values(event).join());
    writeFileSync(file, `${lines.join('\n')}\n${lines[0]}\n`);
  }
  closeSync(file);
  renameSync(`${path}.part`, path);
  return path;
}

/** Different events from all over the log. They are read from its file, since generating it again is slow. */
export function sampleUsage(events, count) {
  const path = usageFile(events);
  const [file, { size }, bytes] = [openSync(path), statSync(path), Buffer.alloc(1024)];
  const fields = Object.entries(drawUsage(seededRandom(0), 0));
  const random = seededRandom(16);
  const found = new Map();
  while (found.size < count) {
    readSync(file, bytes, { position: Math.floor(random() * (size - bytes.length)) });
    const cells = bytes.toString().split('\n')[1].split(',');
    const event = Object.fromEntries(fields.map(([name, example], index) => [name, example.constructor(cells[index])]));
    found.set(event.id, event);
  }
  closeSync(file);
  return [...found.values()];
}
