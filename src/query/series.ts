import { figure, limitExceeded } from '../model/errors.js';
import { UNIT_MS } from '../model/time.js';
import { insideStep } from '../model/time-range.js';
import type { Selection } from './selection.js';

export const BUCKETS_MAX = 100_000;

/** The buckets of a selection. */
export interface Series {
  /** Rising ticks. Bucket `b` is [edges[b], edges[b + 1]), so an empty series has one edge. */
  readonly edges: readonly number[];
  readonly edgesKey: string;
  readonly startsPartway: boolean;
  readonly endsPartway: boolean;
}

export const EMPTY_SERIES: Series = { edges: [0], edgesKey: 'none', startsPartway: false, endsPartway: false };

function tooManyBuckets(buckets: number): Error {
  return limitExceeded(
    `The series would have about ${figure(Math.ceil(buckets))} buckets, and the limit is ${figure(BUCKETS_MAX)}. ` +
      'Use a coarser granularity, a larger step or a shorter range, or ask only for total.',
  );
}

/** `firstTick` and `lastTick` are those of the matching events. They matter only where the range is open. */
export function seriesOf(selection: Selection, firstTick: number, lastTick: number): Series {
  const { dataset, range, calendar, calendarKey } = selection;
  const tickMs = UNIT_MS[dataset.granularity];
  const fromMs = Number.isFinite(range.from) ? range.from * tickMs : calendar.floor(firstTick * tickMs);
  const toMs = Number.isFinite(range.to) ? range.to * tickMs : calendar.next(lastTick * tickMs);
  if (fromMs >= toMs) return EMPTY_SERIES;
  const estimate = (toMs - fromMs) / calendar.nominalMs;
  if (estimate > 1.1 * BUCKETS_MAX) throw tooManyBuckets(estimate);
  const edges: number[] = [];
  const addEdge = (ms: number): void => {
    if (ms % tickMs !== 0) {
      const remedy = `Choose a timeZone and a step whose edges fall on whole ${dataset.granularity.toLowerCase()}s.`;
      throw insideStep(dataset, 'The bucket edge', ms, remedy);
    }
    edges.push(ms / tickMs);
  };
  let edgeMs = fromMs;
  for (; edgeMs < toMs; edgeMs = calendar.next(edgeMs)) addEdge(edgeMs);
  if (edges.length > BUCKETS_MAX) throw tooManyBuckets(edges.length);
  addEdge(toMs);
  return {
    edges,
    edgesKey: `${fromMs} ${toMs} ${calendarKey}`,
    startsPartway: calendar.floor(fromMs) !== fromMs,
    endsPartway: edgeMs !== toMs,
  };
}
