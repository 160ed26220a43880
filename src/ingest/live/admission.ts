// Decides which events of a mutation are stored: not those that are duplicates, have expired, or lie in a closed period.
import { describeClosure, firstOpenTick } from '../../catalog/closed-period.js';
import type { DatasetVersion } from '../../catalog/version/manifest.js';
import { filterRows } from '../../columnar/row-operations.js';
import type { Rows } from '../../columnar/rows.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { completeFromMs, describeExpiry } from '../../model/time/retention.js';
import { formatTime, UNIT_MS } from '../../model/time/time.js';
import { badInput, TallyError } from '../../util/errors.js';
import type { Events, RejectedEvent } from './event-input.js';

/** The ids of one mutation's rows. */
export interface IdClaims {
  /** False if the row's id is used already. Otherwise it is from now on. */
  claim(row: number): boolean;
  release(row: number): void;
}

/** For a retry: the events that its first attempt skipped as `refused`. It throws unless bad events are skipped. */
export function refusedAgain(refused: readonly number[], { positions }: Pick<Events, 'positions'>): RejectedEvent[] {
  return refused.map((row) => {
    const index = positions?.[row] ?? row;
    const message = `events[${index}] had expired or was in a closed period when this key was first used, and was skipped. To try it again, use a new key.`;
    if (!positions) throw new TallyError('CONFLICT', message);
    return { index, message };
  });
}

export interface Admitted {
  readonly rows: Rows;
  readonly rejected: RejectedEvent[];
  /** The rows of those that were rejected. */
  readonly refused: number[];
  /** Frees the ids of `rows`, for a mutation that is refused after all. */
  release(): void;
}

export class Admission {
  readonly firstUnexpiredTick: number;
  readonly firstOpenTick: number;
  readonly #dataset: Dataset;
  readonly #version: DatasetVersion;
  readonly #completeFromMs: number;

  constructor(dataset: Dataset, version: DatasetVersion) {
    this.#dataset = dataset;
    this.#version = version;
    this.#completeFromMs = completeFromMs(dataset, version.droppedBeforeMs) ?? -Infinity;
    this.firstUnexpiredTick = this.#completeFromMs / UNIT_MS[dataset.granularity];
    this.firstOpenTick = firstOpenTick(dataset, version);
  }

  expiredError(position: number, tick: number): TallyError {
    const dataset = this.#dataset;
    const time = formatTime(tick * UNIT_MS[dataset.granularity]);
    return badInput(
      `events[${position}].${dataset.time.name}: The time is ${time}. ${describeExpiry(dataset, this.#completeFromMs)}`,
    );
  }

  /** Unless the mutation skips bad events, the first that is refused throws, and none of its ids is used. */
  admit(rows: Rows, { positions }: Pick<Events, 'positions'>, ids: IdClaims | undefined): Admitted {
    const rejected: RejectedEvent[] = [];
    const refused: number[] = [];
    const isStored = new Uint8Array(rows.length);
    const release = (): void => {
      for (let row = 0; row < rows.length; row++) if (isStored[row] === 1) ids?.release(row);
    };
    for (let row = 0; row < rows.length; row++) {
      const tick = rows.ticks[row];
      const hasExpired = tick < this.firstUnexpiredTick;
      // A retry is a duplicate even if its period has been closed since.
      if (!hasExpired && ids?.claim(row) === false) continue;
      if (!hasExpired && tick >= this.firstOpenTick) {
        isStored[row] = 1;
        continue;
      }
      if (!hasExpired) ids?.release(row);
      const index = positions?.[row] ?? row;
      const error = hasExpired ? this.expiredError(index, tick) : this.#closedError(index, tick);
      if (positions) {
        rejected.push({ index, message: error.message });
        refused.push(row);
        continue;
      }
      release();
      throw error;
    }
    return { rows: filterRows(rows, (row) => isStored[row] === 1), rejected, refused, release };
  }

  #closedError(position: number, tick: number): TallyError {
    const dataset = this.#dataset;
    return new TallyError(
      'CONFLICT',
      `events[${position}].${dataset.time.name}: ${describeClosure(dataset, this.#version, tick)}`,
    );
  }
}
