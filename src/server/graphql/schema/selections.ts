// Looks ahead at what a count selects, where that decides how it is read.
import { type FieldNode, type GraphQLResolveInfo, Kind } from 'graphql';
import { type Dataset, gaugesOf } from '../../../model/schema/dataset.js';
import type { GaugeUse } from '../../../query/gauges/gauge-checks.js';
import { isIncluded } from '../execution/directives.js';

const NO_GAUGES: GaugeUse = { gauges: [], hasIntegral: false };
const HOLDERS_OF_FIGURES = ['buckets', 'groups', 'nodes'];

/** The fields selected directly under `parent`. A count has only object types, so every valid fragment applies. */
export function subfields(parent: Pick<FieldNode, 'selectionSet'>, info: GraphQLResolveInfo): FieldNode[] {
  return (parent.selectionSet?.selections ?? []).flatMap((node) => {
    if (!isIncluded(node, info.variableValues)) return [];
    if (node.kind === Kind.FIELD) return node;
    return subfields(node.kind === Kind.FRAGMENT_SPREAD ? info.fragments[node.name.value] : node, info);
  });
}

/** `parents` select a count, or a page of its groups. */
export function readGaugeUse(dataset: Dataset, parents: readonly FieldNode[], info: GraphQLResolveInfo): GaugeUse {
  const gauges = gaugesOf(dataset);
  if (gauges.length === 0) return NO_GAUGES;
  const names = new Set<string>();
  let hasIntegral = false;
  const visit = (parent: FieldNode): void => {
    for (const field of subfields(parent, info)) {
      const name = field.name.value;
      if (HOLDERS_OF_FIGURES.includes(name)) visit(field);
      if (name !== 'latest' && name !== 'integral') continue;
      hasIntegral ||= name === 'integral';
      for (const inner of subfields(field, info)) names.add(inner.name.value);
    }
  };
  parents.forEach(visit);
  return { gauges: gauges.filter(({ name }) => names.has(name)), hasIntegral };
}
