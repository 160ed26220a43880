// The narrow data: 100,000 Zipf-skewed users, 50 services, one year by the second, in no order.
import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeSync } from 'node:fs';
import { join } from 'node:path';

export const USERS = 100_000;
export const SERVICES = 50;
export const DAY_SECONDS = 86_400;
export const FIRST_SECOND = Date.UTC(2023, 0, 1) / 1000;
export const YEAR_SECONDS = 365 * DAY_SECONDS;
export const DATA_DIR = join(import.meta.dirname, 'data');

const LINES_PER_WRITE = 2000;

/** Numbers in [0, 1), from a Weyl sequence put through an integer hash. */
export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
}

/** The id of the `rank`-th busiest user, from 0. Ids are scattered, so that busy users are not neighbours. */
export function userOfRank(rank) {
  return 1 + ((rank * 61_803 + 4) % USERS);
}

const zipfTotals = new Float64Array(USERS);
for (let rank = 0; rank < USERS; rank++) zipfTotals[rank] = (zipfTotals[rank - 1] ?? 0) + 1 / (rank + 1);

/** A user, with a chance in proportion to 1 / rank. */
function drawUser(random) {
  const target = random() * zipfTotals[USERS - 1];
  let low = 0;
  for (let high = USERS - 1; low < high; ) {
    const middle = (low + high) >>> 1;
    if (zipfTotals[middle] < target) low = middle + 1;
    else high = middle;
  }
  return userOfRank(low);
}

/** `hotShare` of the events go to the busiest user, on top of its usual share. */
export function drawEvent(random, hotShare = 0) {
  return {
    timestamp: FIRST_SECOND + Math.floor(random() * YEAR_SECONDS),
    userId: hotShare > 0 && random() < hotShare ? userOfRank(0) : drawUser(random),
    serviceId: 1 + Math.floor(random() * SERVICES),
    bytes: Math.floor(2 ** (6 + 10 * random())),
  };
}

/** The path of a CSV file of generated events, which is written if it is not there yet. */
export function eventFile(events, { hasBytes = false, hotShare = 0 } = {}) {
  const path = join(DATA_DIR, `events-${events}${hasBytes ? '-bytes' : ''}${hotShare ? `-hot${hotShare}` : ''}.csv`);
  if (existsSync(path)) return path;
  mkdirSync(DATA_DIR, { recursive: true });
  const random = seededRandom(1);
  const file = openSync(`${path}.part`, 'w');
  let text = `timestamp,userId,serviceId${hasBytes ? ',bytes' : ''}\n`;
  for (let index = 0; index < events; index++) {
    const { timestamp, userId, serviceId, bytes } = drawEvent(random, hotShare);
    text += `${timestamp},${userId},${serviceId}${hasBytes ? `,${bytes}` : ''}\n`;
    if (index % LINES_PER_WRITE === 0) {
      writeSync(file, text);
      text = '';
    }
  }
  writeSync(file, text);
  closeSync(file);
  renameSync(`${path}.part`, path);
  return path;
}
