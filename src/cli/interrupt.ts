import { constants } from 'node:os';
import { TallyError } from '../util/errors.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A terminal signals npm and its child alike, and npm passes its own signal on, so one Ctrl-C can come twice. */
const ECHO_MS = 1000;
const LINGER_MS = 500;

export class Interrupted extends TallyError {
  readonly exitCode: number;
  readonly #signal: NodeJS.Signals;

  constructor(signal: (typeof SIGNALS)[number]) {
    super('UNAVAILABLE', `Stopped by ${signal}.`);
    this.exitCode = 128 + constants.signals[signal];
    this.#signal = signal;
  }

  /** A read of a silent named pipe holds up even `process.exit`, so only the signal itself surely ends the process. */
  endProcess(afterMs = LINGER_MS): void {
    setTimeout(() => process.removeAllListeners(this.#signal).kill(process.pid, this.#signal), afterMs).unref();
  }
}

/** Aborts at the first signal to stop, so that the command can clear up. A later one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let firstMs = Infinity;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      const reason = new Interrupted(signal);
      if (performance.now() - firstMs > ECHO_MS) reason.endProcess(0);
      firstMs = Math.min(firstMs, performance.now());
      controller.abort(reason);
    });
  }
  return controller.signal;
}
