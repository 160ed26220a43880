// The GraphQL names that a dataset generates, and the names that its dimensions may not use.
import { badInput } from '../../util/errors.js';
import type { Dataset } from './dataset.js';

/** The arguments of `getCount`, and the words of filters and GraphQL, that a dimension cannot be named after. */
export const RESERVED_DIMENSION_NAMES: ReadonlySet<string> = new Set([
  ...['where', 'timestampFrom', 'timestampTo', 'granularity', 'step', 'timeZone', 'weekStart'],
  ...['and', 'or', 'not', 'true', 'false', 'null'],
]);

const TYPE_SUFFIXES = [
  ...['Input', 'Filter', 'Count', 'Bucket', 'Sums', 'Extremes', 'Averages', 'Distinct'],
  ...['Groups', 'Group', 'Key', 'Dimension', 'Order'],
];

/** The types that the API generates for a dataset. */
function generatedTypeNames(datasetName: string): string[] {
  return TYPE_SUFFIXES.map((suffix) => datasetName + suffix);
}

/** The root fields of a dataset. The first dataset of a store has the bare names. */
export function rootFieldNames(datasetName: string, isFirst: boolean) {
  const name = isFirst ? '' : datasetName;
  return {
    getCount: `get${name}Count`,
    watchCount: `watch${name}Count`,
    dataset: `dataset${name}`,
    ingest: `ingest${name}`,
    replace: `replace${name}`,
    erase: `erase${name}`,
    void: `void${name}`,
    amend: `amend${name}`,
    close: `close${name}`,
    load: `load${name}`,
    compact: `compact${name}`,
  };
}

/** The API's own types, and the suffixes of those that it generates, beyond the names that release 1 refused. */
const OTHER_TYPES =
  /^(?:Query|Mutation|Subscription|Dataset(?:Pin)?|PinValues|Segment|Plan|PageInfo|Load(?:State)?|Change(?:Kind|Result)?|Snapshot|IngestResult|RejectedEvent|OnError|Granularity|Weekday|Publish|PartitionMethod|TimeChunk|Kafka(?:Source|Partition|Reject)|Count|SafeInt|Timestamp|(?:Int|Long|Float|Decimal|String|ID|Boolean)(?:Filter|Match|Comparisons)?|_Any|_Entity|_Service)$/;
const OTHER_SUFFIXES = [
  'Cumulative',
  'Having',
  'Quota',
  'SumConditions',
  'SumLimits',
  'Levels',
  'Integrals',
  'Record',
  'Records',
];

function checkEntities(datasets: readonly Dataset[], owners: ReadonlyMap<string, string>): void {
  const keyed = datasets
    .flatMap(({ dimensions }) => dimensions)
    .flatMap(({ entity, type }) => (entity ? { ...entity, keyType: type } : []));
  for (const [index, { type, key, field, keyType }] of keyed.entries()) {
    if (
      owners.has(type) ||
      OTHER_TYPES.test(type) ||
      datasets.some(({ name }) => OTHER_SUFFIXES.some((suffix) => name + suffix === type))
    )
      throw badInput(`@entity names the type ${type}, which the API has for itself. Choose another entity.`);
    for (const other of keyed.slice(0, index).filter((each) => each.type === type)) {
      if (other.key !== key || other.keyType !== keyType)
        throw badInput(`@entity gives ${type} two different keys. Use one key and one type for all.`);
      if (other.field === field) throw badInput(`@entity gives ${type} the field ${field} twice. Name one otherwise.`);
    }
  }
}

export function checkApiNames(datasets: readonly Dataset[]): void {
  const ourNames = ['loads', 'IntFilter', 'LongFilter', 'StringFilter', 'IDFilter', 'BooleanFilter', 'LoadOptions'];
  const owners = new Map(ourNames.map((name) => [name, 'tallyql']));
  for (const [index, { name }] of datasets.entries()) {
    for (const generated of [...generatedTypeNames(name), ...Object.values(rootFieldNames(name, index === 0))]) {
      const owner = owners.get(generated);
      if (owner)
        throw badInput(`The dataset ${name} needs the name ${generated}, which ${owner} has. Rename the dataset.`);
      owners.set(generated, name);
    }
  }
  checkEntities(datasets, owners);
}
