// Defines a `--max-*` flag for each limit.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULT_LIMITS, describeBytes, LIMITS, type Limit, type LimitName, type Limits } from '../../model/limits.js';
import { formatCount } from '../../util/errors.js';
import { flag, wholeNumber } from './flags.js';

const ALL_LIMITS = Object.keys(LIMITS) as LimitName[];
const FILE_LIMITS: LimitName[] = ['textLength', 'recordBytes', 'decompressedBytes', 'rowGroupBytes', 'workbookBytes'];
export const LOAD_LIMITS: LimitName[] = [...FILE_LIMITS, 'amendedEvents'];
export const FILTER_LIMITS: LimitName[] = ['filterParts', 'filterValues'];
export const QUERY_LIMITS: LimitName[] = [
  ...(['variableValues', 'queryTokens', 'queryFields', 'aliases', 'depth', 'filterTerms'] as const),
  ...FILTER_LIMITS,
  ...([
    'seriesBuckets',
    'requestBuckets',
    'responseFields',
    'responseCounts',
    'mutationEvents',
    'textLength',
    'snapshots',
  ] as const),
];

/** `MB` is a million bytes. `MiB` and `M` are 2^20. */
function byteSize(ceiling = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const [, amount, prefix, suffix] = /^(\d+(?:\.\d+)?) ?([kmgt])(i?b|i)?$/.exec(text.toLowerCase()) ?? [];
    if (amount === undefined && /^[\d_,e]+$/i.test(text)) return wholeNumber(1, ceiling)(text);
    const bytes = Math.round(Number(amount) * (suffix === 'b' ? 1000 : 1024) ** ('kmgt'.indexOf(prefix) + 1));
    if (bytes >= 1 && bytes <= ceiling) return bytes;
    const most = ceiling < Number.MAX_SAFE_INTEGER ? `, up to ${describeBytes(ceiling)}` : '';
    throw new InvalidArgumentError(`Give a size such as 500000 or 64MiB${most}.`);
  };
}

export function addLimitFlags(command: Command, names = ALL_LIMITS): Command {
  for (const name of names) {
    const { flag: long, byDefault, of, ceiling }: Limit = LIMITS[name];
    const option = long.endsWith('-bytes')
      ? flag(`${long} <size>`, `${of} (default: ${describeBytes(byDefault)})`).argParser(byteSize(ceiling))
      : flag(`${long} <n>`, `${of} (default: ${formatCount(byDefault)})`).argParser(wholeNumber(1, ceiling));
    command.addOption(option.helpGroup('Limits:'));
  }
  return command;
}

/** The limits that a command's flags set, and the defaults of the rest. */
export function limitsOf(flags: object): Limits {
  const given = flags as Record<string, number | undefined>;
  const entries = ALL_LIMITS.map((name) => [
    name,
    given[new Option(LIMITS[name].flag).attributeName()] ?? DEFAULT_LIMITS[name],
  ]);
  return Object.fromEntries(entries);
}
