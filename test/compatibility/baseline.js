// The definition and events that test/fixtures was made from. Changing them means regenerating the fixtures.
import { hash } from 'node:crypto';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';

export const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
export const API_FILE = fixture('api.graphql');

/** Every directive and type of field, and a second dataset, whose root fields carry its name. */
export const SDL = `
type Event @dataset(granularity: SECOND, timeUnit: SECOND)
  @index(on: ["region", "user"]) @partition(by: RANGE, on: ["user"], timeChunk: DAY, targetRows: 20) {
  timestamp: Timestamp!
  id: ID @eventId(window: "P32D")
  user: Int
  region: String @source(column: "region", nullIf: ["NA"])
  account: Long
  paid: Boolean
  device: ID
  bytes: Long @measure
  price: Decimal @measure(scale: 2)
  share: Float @measure
}
type Call @dataset(granularity: MINUTE, timeUnit: MILLISECOND, retention: "P400D") {
  at: Timestamp!
  route: String!
  retries: Int @measure
}`;

/** The clock while the store was written. Keys and ids are remembered for 32 days from then. */
export const WRITTEN_MS = Date.UTC(2024, 4, 1);

const VALUES = {
  user: [null, -(2 ** 31), 0, 1, 2, 3, 2 ** 31 - 1],
  region: [null, '', 'a\0', 'ab', '😀'],
  account: [null, '-9223372036854775808', 7, '9007199254740993'],
  paid: [null, false, true],
  device: [null, '01', '1'],
  bytes: [null, 0, -5, 1000, 2 ** 48, '9223372036854775807'],
  price: [null, '0.10', '-3.05', '123456789012345678901.23', '0.20'],
  share: [null, 0.25, -3, 0.5],
};

/** Neighbours share their time and dimensions, so that rows roll up. */
function events(from, to) {
  return Array.from({ length: to - from }, (_, index) => {
    const [number, pair] = [from + index, (from + index) >> 1];
    const pick = (name, list) => list[(['bytes', 'price', 'share'].includes(name) ? number : pair) % list.length];
    const fields = Object.entries(VALUES).map(([name, list]) => [name, pick(name, list)]);
    return { timestamp: ((pair * 7919) % 150_000) - 70_000, ...Object.fromEntries(fields) };
  });
}

const withIds = (list, prefix) => list.map((event, index) => ({ ...event, id: `${prefix} ${index}` }));

export const LOADED = withIds(events(0, 100), 'loaded');
export const FLUSHED = events(100, 120);
export const KEYED = events(120, 130);
export const IDENTIFIED = withIds(events(130, 140), 'live');

export function loadEvents(engine) {
  const bytes = Buffer.from(LOADED.map((event) => `${JSON.stringify(event)}\n`).join(''));
  const digest = hash('sha256', bytes);
  const inputs = [{ name: 'events.jsonl', sizeBytes: bytes.length, digest, open: () => Readable.from([bytes]) }];
  return engine.loads.submit(engine.writer(), { inputs, options: {} }).outcome;
}
