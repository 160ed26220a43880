// Records requests and writes as metrics and log lines. It never receives headers, query strings or bodies.
import type { ServerResponse } from 'node:http';
import type { WriteObserver } from '../../engine/auth/access.js';
import type { SubmittedLoad } from '../../ingest/load/load-queue.js';
import { Metrics } from './metrics.js';

const SLOW_MS = 1000;
const REFUSALS = ['UNAUTHENTICATED', 'FORBIDDEN', 'LIMIT_EXCEEDED'];
/** nginx's status for a request whose client disconnected before the response began. */
const CLIENT_LEFT = 499;

/** The subset of pino's logger that the server uses. */
export type Log = Record<'debug' | 'info' | 'warn', (fields: object, message: string) => void>;

export interface RequestNote {
  readonly route?: string;
  /** The code of the request's first error. */
  readonly code?: string;
  readonly subject?: string;
}

export class Monitor implements WriteObserver {
  readonly metrics = new Metrics();
  readonly #log: Log | undefined;
  readonly #notes = new WeakMap<ServerResponse, RequestNote>();

  constructor(log?: Log) {
    this.#log = log;
  }

  /** Times and logs a request. `route` becomes a metric label, so it must come from a fixed set. */
  track(response: ServerResponse, route: string): void {
    const startMs = performance.now();
    response.on('close', () => this.#ended(response, route, performance.now() - startMs));
  }

  note(response: ServerResponse | undefined, note: RequestNote): void {
    if (response) this.#notes.set(response, { ...this.#notes.get(response), ...note });
  }

  onAdded(dataset: string, by: string, events: number, duplicates: number): void {
    this.metrics.added.inc({ dataset, by }, events);
    if (duplicates > 0) this.metrics.duplicates.inc({ dataset, by }, duplicates);
  }

  onKeysFailure({ message, cause }: Error): void {
    this.#log?.warn({ error: cause instanceof Error ? cause.message : message }, 'keys not fetched');
  }

  onLoad({ record, outcome }: SubmittedLoad): void {
    const { id, dataset, files } = record;
    this.#log?.info({ id, dataset, files }, 'load submitted');
    const ended = (): void => {
      const { state, events, error, result, createdMs } = record;
      this.metrics.loads.inc({ dataset, state });
      if (!result?.dryRun) this.onAdded(dataset, 'load', events, result?.duplicates ?? 0);
      const fields = { id, dataset, state, events, error, ms: Date.now() - createdMs };
      this.#log?.[state === 'FAILED' ? 'warn' : 'info'](fields, 'load ended');
    };
    outcome.then(ended, ended);
  }

  #ended(response: ServerResponse, path: string, ms: number): void {
    const { route = path, code, subject } = this.#notes.get(response) ?? {};
    const status = response.headersSent ? response.statusCode : CLIENT_LEFT;
    this.metrics.requestTimes.observe(route, status, ms / 1000);
    if (code !== undefined) this.metrics.errors.inc({ code });
    const fields = { route, status, code, subject, ms: Math.round(ms) };
    if (code !== undefined && REFUSALS.includes(code)) this.#log?.info(fields, 'request refused');
    // Only GraphQL requests count as slow. The time that data routes take depends on how much they transfer.
    else if (route === 'graphql' && ms >= SLOW_MS) this.#log?.warn(fields, 'slow request');
    else this.#log?.debug(fields, 'request');
  }
}
