// Aggregates all groups of a selection, and ranks those that meet `having`.
import type { FigureCondition } from '../../model/filter/filter-input.js';
import { contains } from '../../model/filter/value-set.js';
import type { Measure } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import type { Exact } from '../../util/exact.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import type { AnyAccumulator } from '../aggregates/accumulator.js';
import { CountAccumulator } from '../aggregates/count.js';
import type { Aggregate } from '../aggregates/job.js';
import { SeveralAccumulator } from '../aggregates/several.js';
import type { SumAccumulator } from '../aggregates/sum.js';
import type { QueryExecution } from '../query-execution.js';
import type { PageRequest } from './groups.js';
import { fewerGroups, GROUPS_MAX, RANKED_GROUP_BYTES, Ranking } from './ranking.js';

const GROUPS_PER_STEP = 4096;

type Figure = (group: number) => Exact;

const aggregateOf = (measure: Measure | undefined): Aggregate =>
  measure ? { kind: 'sum', measure } : { kind: 'count' };

function figureOf(accumulator: AnyAccumulator): Figure {
  return accumulator instanceof CountAccumulator
    ? (group) => accumulator.counts[group]
    : (group) => (accumulator as SumAccumulator).sumAt(group);
}

/** `figures` has one for each condition. */
function* groupsMeeting(
  having: readonly FigureCondition[],
  figures: readonly Figure[],
  groups: number,
): Steps<Uint32Array> {
  const members = new Uint32Array(groups);
  let count = 0;
  for (let group = 0; group < groups; group++) {
    if (group % GROUPS_PER_STEP === 0) yield;
    if (having.every(({ values }, index) => contains(values, figures[index](group)))) members[count++] = group;
  }
  return members.subarray(0, count);
}

/** Undefined if there are too many. */
export async function rankGroups(
  execution: QueryExecution,
  { by, order, having, gauges }: PageRequest,
): Promise<Ranking | undefined> {
  const { score, isDescending } = order;
  const scored = aggregateOf(typeof score === 'string' ? undefined : score);
  const { groups, accumulator } = await execution.allGroups(
    { by: namesOf(by), gauges, groupsMax: GROUPS_MAX },
    having.length === 0
      ? scored
      : { kind: 'several', parts: [scored, ...having.map(({ measure }) => aggregateOf(measure))] },
  );
  if (groups.size > GROUPS_MAX) return undefined;
  const { timeSlicer } = execution.session;
  timeSlicer.memory.add(RANKED_GROUP_BYTES * groups.size);
  if (timeSlicer.shouldYield) await timeSlicer.yield(fewerGroups);
  const [scoreOf, ...figures] = (accumulator instanceof SeveralAccumulator ? accumulator.parts : [accumulator]).map(
    figureOf,
  );
  const members =
    having.length > 0 ? await timeSlicer.run(groupsMeeting(having, figures, groups.size), fewerGroups) : undefined;
  return new Ranking(groups, score === 'key' ? undefined : scoreOf, isDescending, members);
}
