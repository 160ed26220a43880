// Positions in a dataset's log. Each process appends under its own writer slot, so a point in the log is a vector with
// one position per slot.

/** For each writer slot, the number of its records up to this point. A missing entry means 0. */
export type Positions = readonly number[];

export function furthest(a: Positions, b: Positions): Positions {
  return Array.from({ length: Math.max(a.length, b.length) }, (_, slot) => Math.max(a[slot] ?? 0, b[slot] ?? 0));
}

export function reaches(positions: Positions, goal: Positions): boolean {
  return goal.every((position, slot) => position <= (positions[slot] ?? 0));
}

/** Identifies one log record. Positions count from 1. */
export interface LogRecordId {
  readonly slot: number;
  readonly position: number;
}

export function isWithin({ slot, position }: LogRecordId, positions: Positions): boolean {
  return position <= (positions[slot] ?? 0);
}

export function recordIdsBetween(from: Positions, to: Positions): LogRecordId[] {
  return to.flatMap((last, slot) => {
    const passed = from[slot] ?? 0;
    return Array.from({ length: last - passed }, (_, index) => ({ slot, position: passed + 1 + index }));
  });
}
