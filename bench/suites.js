// The suites, in the order of the page. Each module exports `measure` and `report`, and may export `targets`.

export const USAGE_SUITES = [
  'queries',
  'cache',
  'loading',
  'replacing',
  'corrections',
  'quantiles',
  'gauges',
  'quotas',
  'entities',
  'growth',
  'mutations',
  'sources',
  'pressure',
  'mongodb',
].map((part) => `usage/${part}`);
export const NARROW_SUITES = [
  'latency',
  'loading',
  'growth',
  'baseline',
  'partitions',
  'writing',
  'formats',
  'cluster',
];
export const SUITES = [...USAGE_SUITES, ...NARROW_SUITES, 'layouts'];

const NEED_PROGRAMS = ['usage/mongodb', 'usage/sources', 'cluster'];

export const suiteNamed = (name) => import(`./suites/${name}.js`);

/** A quick run starts MongoDB, MinIO or Kafka's mock only for a suite that is named. */
export function chooseSuites(names, { quick, baseline }) {
  const isImplied = (name) => (name === 'baseline' ? baseline : !(quick && NEED_PROGRAMS.includes(name)));
  if (names.length === 0) return SUITES.filter(isImplied);
  return names.flatMap((name) => {
    if (name === 'usage') return USAGE_SUITES.filter(isImplied);
    if (SUITES.includes(name)) return name;
    throw new Error(`There is no suite "${name}". Choose from usage, ${SUITES.join(', ')}.`);
  });
}

/** `results` has the result of each suite that was run, by its name. */
export async function targetsOf(results, names = SUITES) {
  const each = names
    .filter((name) => results[name])
    .map(async (name) => (await suiteNamed(name)).targets?.(results[name]) ?? []);
  return (await Promise.all(each)).flat();
}
