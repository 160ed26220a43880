// Reference counts for the versions that this process is reading, which keep them from being swept.
import type { Manifest } from './manifest.js';

/** A version that stays readable until it is released. */
export interface VersionRef {
  readonly manifest: Manifest;
  /** May be called more than once. */
  release(): void;
  /**
   * Maps a failed read to the error to report. A process that has lost its lease retains nothing, so a missing record
   * is then reported as a lost lease rather than as corruption.
   */
  explain(error: unknown): Promise<unknown>;
}

/** The generations that this process is reading. */
export class VersionRefs {
  readonly #readersOfGeneration = new Map<number, number>();
  readonly #onReleased: () => void;

  /** `onReleased` is called when a generation loses its last reader. */
  constructor(onReleased: () => void) {
    this.#onReleased = onReleased;
  }

  /** The oldest retained generation, or Infinity if there is none. */
  get oldest(): number {
    return Math.min(...this.#readersOfGeneration.keys());
  }

  /** Returns a function that releases the reference. */
  retain(generation: number): () => void {
    const readers = this.#readersOfGeneration;
    readers.set(generation, (readers.get(generation) ?? 0) + 1);
    let isHeld = true;
    return () => {
      if (!isHeld) return;
      isHeld = false;
      const left = (readers.get(generation) as number) - 1;
      if (left > 0) readers.set(generation, left);
      else if (readers.delete(generation)) this.#onReleased();
    };
  }
}
