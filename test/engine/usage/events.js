// Events shaped like an API's usage log: ids that repeat, text keys with many values, and measures of every type.
import { times } from '../../support/store.js';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
export const TICK_MS = { MILLISECOND: 1, SECOND: 1000, MINUTE: 60_000 };
export const ID_WINDOW_MS = 2 * DAY_MS;
/** New events are up to this old. It is also the retention, where there is one. */
export const SPAN_MS = 4 * DAY_MS;

export const DIMENSIONS = ['customer', 'apiKey', 'model', 'region', 'status'];
/** Each measure's type, and how many of its units make 1. Floats are multiples of a unit, so that sums are exact. */
export const MEASURES = {
  inputTokens: { type: 'Int', unit: 1 },
  outputTokens: { type: 'Int!', unit: 1 },
  bytes: { type: 'Long', unit: 1 },
  credits: { type: 'Long', unit: 1 },
  cost: { type: 'Decimal', unit: 1e6, scale: 6 },
  refund: { type: 'Decimal', unit: 100, scale: 2 },
  latency: { type: 'Float', unit: 4 },
  share: { type: 'Float', unit: 1024 },
};

/** In histories with gauges, the measures that are one, with their series. */
export const GAUGES = {
  refund: ['customer'],
  latency: ['status', 'model'],
  bytes: ['region', 'customer'],
  credits: [],
};

export function sdlOf({ granularity, hasIds, hasRetention, hasGauges, indexes }) {
  const gauge = (name) => (hasGauges && GAUGES[name] ? `@gauge(per: ${JSON.stringify(GAUGES[name])})` : '');
  const measures = Object.entries(MEASURES).map(
    ([name, { type, scale }]) => `${name}: ${type} @measure${scale ? `(scale: ${scale})` : ''} ${gauge(name)}`,
  );
  return `type Event @dataset(granularity: ${granularity}${hasRetention ? ', retention: "P4D"' : ''})
    ${indexes.map((on) => `@index(on: ${JSON.stringify(on)})`).join(' ')} {
    timestamp: Timestamp! ${hasIds ? 'id: ID @eventId(window: "P2D")' : ''}
    customer: ID apiKey: String model: String region: String status: Int ${measures.join(' ')} }`;
}

/** A measure's units, as the API takes and gives them. */
export function amountOf(name, units) {
  const { type, unit, scale } = MEASURES[name];
  if (units === null) return null;
  if (type === 'Float') return Number(units) / unit;
  if (!scale) return Number.isSafeInteger(Number(units)) ? Number(units) : String(units);
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** The reverse of `amountOf`. */
export function unitsOf(name, amount) {
  const { type, unit } = MEASURES[name];
  return amount === null ? null : BigInt(type === 'Float' ? amount * unit : String(amount).replace('.', ''));
}

export function toInput({ timeMs, id, ...fields }) {
  return {
    timestamp: new Date(timeMs).toISOString(),
    ...(id !== undefined && { id }),
    ...Object.fromEntries(DIMENSIONS.map((name) => [name, fields[name]])),
    ...Object.fromEntries(Object.keys(MEASURES).map((name) => [name, amountOf(name, fields[name])])),
  };
}

export function toCsv(inputs) {
  return `${[Object.keys(inputs[0]), ...inputs.map(Object.values)].map((cells) => cells.join()).join('\n')}\n`;
}

/** Makes events. Their measures are in units, as big integers. */
export class EventSource {
  #random;
  #hasIds;
  #customers;
  #sentIds = [];

  constructor(random, { hasIds, customers }) {
    this.#random = random;
    this.#hasIds = hasIds;
    this.#customers = times(customers, () => ({
      customer: this.#uuid(),
      apiKeys: times(2, () => `${random.pick(['sk', 'sk', 'sk', 'clé'])}-${this.#hex(16)}`),
    }));
  }

  /** An instant in the last `SPAN_MS`, often on the edge of an hour or a day, or just beside it. */
  instant() {
    const random = this.#random;
    const timeMs = Date.now() - random.below(SPAN_MS);
    if (random.below(8) > 0) return timeMs;
    const unitMs = random.pick([HOUR_MS / 4, HOUR_MS, DAY_MS]);
    return Math.max(Date.now() - SPAN_MS, Math.floor(timeMs / unitMs) * unitMs + random.below(3) - 1);
  }

  event() {
    const random = this.#random;
    const orNull = (value, oneIn = 12) => (random.below(oneIn) === 0 ? null : value);
    const skewed = (end) => Math.floor((end + 1) ** random.share()) - 1;
    const units = (end, offset = 0) => BigInt(skewed(end) + offset);
    const { length } = this.#customers;
    const { customer, apiKeys } = this.#customers[random.below(2) === 0 ? skewed(length) : random.below(length)];
    return {
      timeMs: this.instant(),
      id: this.#hasIds ? this.#id() : undefined,
      customer: orNull(customer, 40),
      apiKey: orNull(random.pick(apiKeys)),
      model: orNull(`model-${2 ** (2 * skewed(4))}k`, 30),
      region: random.pick(['eu-west-1', 'us-east-1', 'us-east-1', null]),
      status: random.below(10) > 0 ? 200 : random.pick([-1, 429, 500]),
      inputTokens: orNull(units(30_000)),
      outputTokens: random.below(200) === 0 ? random.pick([-(2n ** 31n), 2n ** 31n - 1n]) : units(4000),
      bytes: orNull(units(2 ** 48)),
      credits: random.below(30) === 0 ? random.pick([2n ** 63n - 1n, -(2n ** 53n) - 1n, 5n]) : null,
      cost: units(5_000_000),
      refund: orNull(random.below(500) === 0 ? 10n ** 22n + 1n : units(10_000, -500), 2),
      latency: orNull(units(100_000)),
      share: orNull(units(2048, -1024), 3),
    };
  }

  /** A repeated id comes with other values, so that the answers show which of the events was kept. */
  #id() {
    const random = this.#random;
    const kind = random.below(20);
    if (kind === 0) return null;
    if (kind < 5 && this.#sentIds.length > 0) {
      const id = random.pick(this.#sentIds);
      return kind === 1 ? id.toUpperCase() : id;
    }
    const others = { 5: () => `evt_${this.#uuid()}`, 6: () => String(random.below(5000)), 7: () => `é${this.#hex(3)}` };
    this.#sentIds.push(others[kind]?.() ?? this.#uuid());
    return this.#sentIds.at(-1);
  }

  #hex(digits) {
    return times(digits, () => this.#random.below(16).toString(16)).join('');
  }

  #uuid() {
    return [8, 4, 4, 4, 12].map((digits) => this.#hex(digits)).join('-');
  }
}
