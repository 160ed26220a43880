// The limits that an operator may change. Flags, defaults and the remedies in refusals all come from this table.
import { formatCount } from '../util/errors.js';

const MIB = 2 ** 20;
const GIB = 2 ** 30;

/** The ceiling of `textLength`. Filters accept text this long, so that they can match any stored value. */
export const TEXT_LENGTH_MAX = 65_536;

export interface Limit {
  readonly flag: string;
  readonly byDefault: number;
  /** What it counts. */
  readonly of: string;
  /** The highest setting that works. */
  readonly ceiling?: number;
}

export const LIMITS = {
  // A body and a line each become one string, which V8 limits to 512 MiB.
  bodyBytes: { flag: '--max-body-bytes', byDefault: 32 * MIB, of: "a request's body", ceiling: 256 * MIB },
  variableValues: { flag: '--max-variable-values', byDefault: 3_000_000, of: "values in a request's variables" },
  queryTokens: { flag: '--max-query-tokens', byDefault: 500_000, of: "names, values and marks in a query's text" },
  queryFields: { flag: '--max-fields', byDefault: 20_000, of: 'fields in a query' },
  aliases: { flag: '--max-aliases', byDefault: 2000, of: 'aliases in a query' },
  depth: { flag: '--max-depth', byDefault: 32, of: 'levels of fields in a query', ceiling: 256 },
  filterParts: { flag: '--max-filter-parts', byDefault: 2000, of: 'objects in a filter' },
  filterValues: { flag: '--max-filter-values', byDefault: 20_000, of: 'values in the lists and ranges of a filter' },
  filterTerms: {
    flag: '--max-filter-terms',
    byDefault: 250_000,
    of: "objects, lists and values in a request's filters",
  },
  seriesBuckets: { flag: '--max-buckets', byDefault: 100_000, of: 'buckets in a series' },
  requestBuckets: { flag: '--max-request-buckets', byDefault: 2_000_000, of: 'buckets times groups in a request' },
  responseFields: { flag: '--max-response-fields', byDefault: 1_000_000, of: "fields in a response's lists" },
  responseCounts: { flag: '--max-response-counts', byDefault: 5_000_000, of: "numbers in a response's count lists" },
  responseBytes: { flag: '--max-response-bytes', byDefault: 128 * MIB, of: "a response's lists", ceiling: 384 * MIB },
  // A mutation is logged as one block.
  mutationEvents: { flag: '--max-events', byDefault: 100_000, of: 'events in a mutation', ceiling: 2_000_000 },
  textLength: { flag: '--max-text-length', byDefault: 4096, of: 'characters in new text', ceiling: TEXT_LENGTH_MAX },
  recordBytes: { flag: '--max-line-bytes', byDefault: 4 * MIB, of: 'a record of CSV or JSON', ceiling: 256 * MIB },
  decompressedBytes: {
    flag: '--max-decompressed-bytes',
    byDefault: 64 * GIB,
    of: 'a compressed file or an archive, unpacked',
  },
  workbookBytes: { flag: '--max-workbook-bytes', byDefault: 256 * MIB, of: 'a workbook, unpacked', ceiling: 512 * MIB },
  rowGroupBytes: { flag: '--max-row-group-bytes', byDefault: 2 * GIB, of: 'a row group of Parquet, unpacked' },
  openLoads: { flag: '--max-loads', byDefault: 100, of: 'loads that are running or waiting' },
  snapshots: { flag: '--max-snapshots', byDefault: 1000, of: 'snapshots' },
  amendedEvents: { flag: '--max-amended-events', byDefault: 2_000_000, of: 'events in a load that amends' },
  idleSeconds: {
    flag: '--max-idle-seconds',
    byDefault: 60,
    of: 'seconds in which a transfer moves no byte',
    ceiling: 86_400,
  },
  subscriptions: { flag: '--max-subscriptions', byDefault: 12_000, of: 'open subscriptions' },
  tokenSubscriptions: { flag: '--max-token-subscriptions', byDefault: 100, of: 'open subscriptions of one token' },
  tokenRequests: { flag: '--max-token-requests', byDefault: 300_000, of: 'requests of one token in a minute' },
} as const satisfies Record<string, Limit>;

export type LimitName = keyof typeof LIMITS;

/** Plain data, so that it can be sent to a worker. */
export type Limits = Readonly<Record<LimitName, number>>;

export const DEFAULT_LIMITS = Object.fromEntries(
  Object.entries(LIMITS).map(([name, { byDefault }]) => [name, byDefault]),
) as Limits;

/** The end of an error message, naming the flag that raises the limit. */
export function raiseLimitHint(name: LimitName): string {
  return `or raise ${LIMITS[name].flag}.`;
}

/** A size as it appears in a message. It is never rounded. */
export function describeBytes(bytes: number): string {
  if (bytes % GIB === 0) return `${formatCount(bytes / GIB)} GiB`;
  return bytes % MIB === 0 ? `${bytes / MIB} MiB` : `${formatCount(bytes)} bytes`;
}
