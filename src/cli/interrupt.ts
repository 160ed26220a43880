import { constants } from 'node:os';
import { TallyError } from '../model/errors.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A terminal signals npm and its child alike, and npm passes its own signal on, so one Ctrl-C can come twice. */
const ECHO_MS = 1000;

export class Interrupted extends TallyError {
  readonly exitCode: number;

  constructor(signal: (typeof SIGNALS)[number]) {
    super('UNAVAILABLE', `Stopped by ${signal}.`);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** Aborts at the first signal to stop, so that the command can clear up. A later one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let firstMs = Infinity;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      const reason = new Interrupted(signal);
      if (performance.now() - firstMs > ECHO_MS) process.exit(reason.exitCode);
      firstMs = Math.min(firstMs, performance.now());
      controller.abort(reason);
    });
  }
  return controller.signal;
}
