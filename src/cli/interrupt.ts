// Turns SIGINT, SIGTERM and SIGHUP into an `AbortSignal`, so that commands can stop cleanly.
import { constants } from 'node:os';
import { TallyError } from '../util/errors.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** One Ctrl-C can arrive twice, from the terminal and forwarded by npm. Signals this close together count as one. */
const DUPLICATE_SIGNAL_MS = 1000;
const EXIT_GRACE_MS = 500;

export class Interrupted extends TallyError {
  readonly exitCode: number;
  readonly #signal: NodeJS.Signals;

  constructor(signal: (typeof SIGNALS)[number]) {
    super('UNAVAILABLE', `Stopped by ${signal}.`);
    this.exitCode = 128 + constants.signals[signal];
    this.#signal = signal;
  }

  /** Re-raises the signal, because a blocked read of a named pipe stalls even `process.exit`. */
  endProcess(afterMs = EXIT_GRACE_MS): void {
    setTimeout(() => process.removeAllListeners(this.#signal).kill(process.pid, this.#signal), afterMs).unref();
  }
}

/** Aborts on the first stop signal, so that the command can clean up. A second one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let firstMs = Infinity;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      const reason = new Interrupted(signal);
      if (performance.now() - firstMs > DUPLICATE_SIGNAL_MS) reason.endProcess(0);
      firstMs = Math.min(firstMs, performance.now());
      controller.abort(reason);
    });
  }
  return controller.signal;
}
