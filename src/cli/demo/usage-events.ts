// Makes up the demo's calls to language models, with a daily and a weekly rhythm.
import { UNIT_MS } from '../../model/time/time.js';
import { Draws } from './draws.js';

/** The busiest come first. */
const CUSTOMERS = [
  'Acme',
  'Birchwood',
  'Cobalt',
  'Dunlin',
  'Everglade',
  'Fathom',
  'Gannet',
  'Halyard',
  'Ironbark',
  'Juniper',
];
const MODELS = [
  { model: 'small', microsPerToken: 1, msPerToken: 0.2 },
  { model: 'medium', microsPerToken: 4, msPerToken: 0.5 },
  { model: 'large', microsPerToken: 15, msPerToken: 1.1 },
];
const BUSIEST_HOUR = 15;
const WEEKEND_SHARE = 0.45;
const SEAT_REPORT_SHARE = 0.05;

export const USAGE_DAYS = 90;
export const USAGE_COLUMNS = ['at', 'id', 'customer', 'model', 'tokens', 'cost', 'latencyMs', 'seats'] as const;

export type UsageEvent = Record<(typeof USAGE_COLUMNS)[number], string | number | null>;

export class UsageEvents {
  readonly #firstMs: number;
  readonly #draws = new Draws();

  constructor(firstMs: number) {
    this.#firstMs = firstMs;
  }

  /** The events of [fromMs, toMs), about `gapMs` apart at the busiest times. */
  *between(fromMs: number, toMs: number, gapMs: number): Generator<UsageEvent> {
    for (let atMs = fromMs + gapMs * this.#draws.share(); atMs < toMs; atMs += 2 * gapMs * this.#draws.share())
      if (this.#draws.share() < this.#loadAt(atMs)) yield this.at(Math.floor(atMs));
  }

  at(atMs: number): UsageEvent {
    const rank = this.#draws.skewed(CUSTOMERS.length);
    const { model, microsPerToken, msPerToken } = MODELS[this.#draws.skewed(MODELS.length)];
    const tokens = Math.ceil(100 * 60 ** this.#draws.share());
    const seats = Math.round(((1 + this.#growthAt(atMs)) * 40) / (1 + rank));
    return {
      at: new Date(atMs).toISOString(),
      id: `call-${this.#draws.count}`,
      customer: CUSTOMERS[rank],
      model,
      tokens,
      cost: ((tokens * microsPerToken) / 1e6).toFixed(6),
      latencyMs: Math.round((120 + tokens * msPerToken) * (0.7 + 2 * this.#draws.share() ** 6)),
      seats: this.#draws.share() < SEAT_REPORT_SHARE ? seats : null,
    };
  }

  /** From 0 to 1. */
  #loadAt(atMs: number): number {
    const daily = 0.6 + 0.4 * Math.cos(2 * Math.PI * (atMs / UNIT_MS.DAY - BUSIEST_HOUR / 24));
    const weekly = new Date(atMs).getUTCDay() % 6 === 0 ? WEEKEND_SHARE : 1;
    return daily * weekly * (0.55 + 0.45 * this.#growthAt(atMs));
  }

  #growthAt(atMs: number): number {
    return Math.min(1, (atMs - this.#firstMs) / (USAGE_DAYS * UNIT_MS.DAY));
  }
}
