// Combines the progress of a load's phases into one fraction from 0 to 1.
import type { BuildPhase } from '../build/pipeline.js';
import type { LoadInput, LoadPhase, LoadProgress } from './request.js';

/** Each phase's approximate share of an atomic load's time. */
const WEIGHTS: Record<'reading' | BuildPhase, number> = {
  reading: 0.4,
  sketching: 0.15,
  shuffling: 0.05,
  merging: 0.35,
  indexing: 0.05,
};

export class ProgressMeter {
  eventsRead = 0;
  eventsPublished = 0;
  readonly #report: ((progress: LoadProgress) => void) | undefined;
  readonly #isEarly: boolean;
  readonly #totalBytes: number;
  #readBytes = 0;
  #built = 0;

  constructor(inputs: readonly LoadInput[], isEarly: boolean, report: ((progress: LoadProgress) => void) | undefined) {
    this.#totalBytes = inputs.reduce((sum, { sizeBytes }) => sum + (sizeBytes ?? Number.NaN), 0);
    this.#isEarly = isEarly;
    this.#report = report;
  }

  read(bytes: number, events: number): void {
    this.#readBytes += bytes;
    this.eventsRead += events;
    this.enter('reading');
  }

  built(phase: BuildPhase, share: number): void {
    this.#built += WEIGHTS[phase] * share;
    this.enter(phase);
  }

  enter(phase: LoadPhase): void {
    const read = this.#readBytes / this.#totalBytes;
    // An early load builds as it reads, so the bytes read are the better measure of its progress.
    const share = this.#isEarly ? read : WEIGHTS.reading * (phase === 'reading' ? read : 1) + this.#built;
    const { eventsRead, eventsPublished } = this;
    this.#report?.({ phase, eventsRead, eventsPublished, share: Number.isNaN(share) ? undefined : Math.min(share, 1) });
  }
}
