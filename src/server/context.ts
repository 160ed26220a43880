import type { ServerResponse } from 'node:http';
import type { Plugin } from 'graphql-yoga';
import type { Engine } from '../engine/engine.js';
import type { Session } from '../query/session.js';
import { ResponseBudget } from './response-budget.js';

export interface ApiOptions {
  readonly engine: Engine;
  /** The only folder that the `load` mutation reads. Without it, that mutation is refused. */
  readonly importDir?: string;
  /** Aborts when the server stops, which ends subscriptions. */
  readonly stopping?: AbortSignal;
}

/** One operation's hold on the engine. */
export class Visit {
  readonly engine: Engine;
  readonly options: ApiOptions;
  budget = new ResponseBudget();
  readonly #response: ServerResponse | undefined;
  #session: Session | undefined;

  constructor(options: ApiOptions, response: ServerResponse | undefined) {
    this.engine = options.engine;
    this.options = options;
    this.#response = response;
  }

  /** The version that the operation reads, pinned when it is first needed. */
  get session(): Session {
    if (!this.#session) {
      const session: Session = this.engine.openSession(
        () => this.#session !== session || this.#response?.destroyed === true,
      );
      this.#session = session;
    }
    return this.#session;
  }

  /** Lets go of the version, and stops any scan that still runs because a sibling field failed. */
  release(): void {
    this.#session?.close();
    this.#session = undefined;
  }
}

export interface Context {
  readonly visit: Visit;
}

export function useVisit(options: ApiOptions): Plugin<Context, { res?: ServerResponse }> {
  return {
    onContextBuilding({ context, extendContext }) {
      extendContext({ visit: new Visit(options, (context as { res?: ServerResponse }).res) });
    },
    onExecute: ({ args }) => ({ onExecuteDone: () => args.contextValue.visit.release() }),
  };
}
