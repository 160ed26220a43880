// Shows a load's progress on standard error.
import { SingleBar } from 'cli-progress';
import type { LoadProgress } from '../ingest/load/request.js';
import { formatCount, pluralize } from '../util/errors.js';
import { tell } from './output.js';

const BAR_WIDTH = 20;
/** How often to write a progress line when standard error is not a terminal. */
const LOG_EVERY_MS = 5000;

export function describeProgress({ phase, eventsRead, share }: LoadProgress, elapsedMs: number): string {
  const rate = `${pluralize(eventsRead, 'event')}, ${formatCount(Math.round((1000 * eventsRead) / Math.max(elapsedMs, 1)))}/s`;
  if (!share) return `${phase.padEnd(10)} ${rate}`;
  const filled = Math.floor(share * BAR_WIDTH);
  const secondsLeft = Math.ceil(((elapsedMs / share) * (1 - share)) / 1000);
  return `${phase.padEnd(10)} [${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${Math.floor(100 * share)}% ${rate}, ${secondsLeft} s left`;
}

export class ProgressBar {
  readonly #startMs = performance.now();
  readonly #bar = new SingleBar({
    format: (_options, _values, progress: LoadProgress) =>
      describeProgress(progress, performance.now() - this.#startMs),
    stream: process.stderr,
    noTTYOutput: true,
    notTTYSchedule: LOG_EVERY_MS,
    clearOnComplete: true,
    linewrap: false,
  });

  update(progress: LoadProgress): void {
    if (this.#bar.isActive) this.#bar.update(progress);
    else this.#bar.start(1, 0, progress);
  }

  /** Prints a message without garbling the bar, which is redrawn on the next update. */
  tell(message: string): void {
    if (process.stderr.isTTY) this.stop();
    tell(message);
  }

  stop(): void {
    this.#bar.stop();
  }
}
