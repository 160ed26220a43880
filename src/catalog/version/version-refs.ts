import type { Manifest } from './manifest.js';

/** A version that stays readable until it is released. */
export interface VersionRef {
  readonly manifest: Manifest;
  /** May be called more than once. */
  release(): void;
  /** The error to report for a failed read. Without its lease a process pins nothing, so a gap then is no damage. */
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

  /** Infinite if there is none. */
  get oldest(): number {
    return Math.min(...this.#readersOfGeneration.keys());
  }

  /** Gives the function that releases it. */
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
