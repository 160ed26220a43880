// Each process logs live events in a lane of its own, so a place in a dataset's log is one position for each lane.

/** By lane: how many of its records come before the place. A lane that is left out has none. */
export type Positions = readonly number[];

export function furthest(a: Positions, b: Positions): Positions {
  return Array.from({ length: Math.max(a.length, b.length) }, (_, lane) => Math.max(a[lane] ?? 0, b[lane] ?? 0));
}

export function reaches(positions: Positions, goal: Positions): boolean {
  return goal.every((position, lane) => position <= (positions[lane] ?? 0));
}

/** Names one log record. Positions count from 1. */
export interface LogPlace {
  readonly lane: number;
  readonly position: number;
}

export function isWithin({ lane, position }: LogPlace, positions: Positions): boolean {
  return position <= (positions[lane] ?? 0);
}

export function placesBetween(from: Positions, to: Positions): LogPlace[] {
  return to.flatMap((last, lane) => {
    const passed = from[lane] ?? 0;
    return Array.from({ length: last - passed }, (_, index) => ({ lane, position: passed + 1 + index }));
  });
}
