// Lays out the segment map: groups segments into lanes (swimlanes), and assigns their rows.
import { type Field, isText } from '../api/datasets.js';
import type { Bound, Segment } from '../api/storage.js';
import { formatKey } from '../view/format.js';

const UNBOUNDED_ROWS_MAX = 16;

export interface Box {
  readonly segment: Segment;
  /** In rows of its lane, from the top. */
  readonly top: number;
  readonly bottom: number;
}

/** One band of the map, for segments that are partitioned the same way and so have comparable keys. */
export interface Lane {
  readonly title: string;
  readonly boxes: readonly Box[];
  readonly rows: number;
  /** The bound between each row and the next. There are none in the lane of unbounded segments. */
  readonly bounds: readonly Bound[];
}

type KeyPart = bigint | string | null;

/** A bound has an optional hash, dimensions and an optional time. Hashes and times sort as text. */
function partsOf(bound: Bound, isInteger: readonly boolean[]): KeyPart[] {
  return bound.map((part, position) =>
    part !== null && (isInteger[position] ?? true) && /^-?\d+$/.test(part) ? BigInt(part) : part,
  );
}

function compareParts(a: readonly KeyPart[], b: readonly KeyPart[]): number {
  for (let position = 0; position < Math.min(a.length, b.length); position++) {
    const [left, right] = [a[position], b[position]];
    if (left !== right) return right !== null && (left === null || left < right) ? -1 : 1;
  }
  return a.length - b.length;
}

export const formatBound = (bound: Bound): string => bound.map(formatKey).join(' › ');

/**
 * Spaces the segments' key bounds evenly down the lane, in sorted order. A scale by value would mean nothing for text
 * or hashes, and with skewed keys one wide range would squeeze the other segments out of sight.
 */
function keyedLane(title: string, segments: readonly Segment[], dimensions: readonly Field[]): Lane {
  const [{ hashed, partitionOn }] = segments;
  const isInteger = partitionOn.map((name) => dimensions.some((known) => known.name === name && !isText(known)));
  if (hashed) isInteger.unshift(false);
  const given = segments.flatMap(({ lower, upper }) => [lower, upper]).filter((bound) => bound !== null);
  const bounds = [...new Map(given.map((bound) => [JSON.stringify(bound), bound])).values()]
    .map((bound) => ({ bound, parts: partsOf(bound, isInteger) }))
    .sort((a, b) => compareParts(a.parts, b.parts))
    .map(({ bound }) => bound);
  const edges = new Map(bounds.map((bound, index) => [JSON.stringify(bound), index + 1]));
  const rows = bounds.length + 1;
  const boxes = segments.map((segment) => {
    const ends = [edges.get(JSON.stringify(segment.lower)) ?? 0, edges.get(JSON.stringify(segment.upper)) ?? rows];
    // The types of the values after the partition key are guessed, so two bounds within one key may be swapped.
    return { segment, top: Math.min(...ends), bottom: Math.max(...ends) };
  });
  return { title, boxes, rows, bounds };
}

/** Segments without bounds cover all keys and would hide one another, so those that overlap in time are stacked. */
function unboundedLane(title: string, segments: readonly Segment[]): Lane {
  const rowEndsMs: number[] = [];
  const boxes = segments
    .toSorted((a, b) => a.fromMs - b.fromMs)
    .map((segment) => {
      let row = rowEndsMs.findIndex((endMs) => endMs <= segment.fromMs);
      if (row < 0)
        row = rowEndsMs.length < UNBOUNDED_ROWS_MAX ? rowEndsMs.length : rowEndsMs.indexOf(Math.min(...rowEndsMs));
      rowEndsMs[row] = Math.max(segment.toMs, rowEndsMs[row] ?? -Infinity);
      return { segment, top: row, bottom: row + 1 };
    });
  return { title, boxes, rows: rowEndsMs.length, bounds: [] };
}

const isUnbounded = ({ lower, upper }: Segment): boolean => lower === null && upper === null;

function titleOf(segment: Segment): string {
  if (isUnbounded(segment)) return 'Not cut by key';
  return `By ${segment.hashed ? 'hash' : 'range'} of ${segment.partitionOn.join(', ') || 'time'}`;
}

export function lanesOf(segments: readonly Segment[], dimensions: readonly Field[]): Lane[] {
  const titles = segments.map(titleOf);
  return [...new Set(titles)].sort().map((title) => {
    const members = segments.filter((_, index) => titles[index] === title);
    return isUnbounded(members[0]) ? unboundedLane(title, members) : keyedLane(title, members, dimensions);
  });
}
