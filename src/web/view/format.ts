// Formats numbers, sizes and group keys for display.
/** Large integers and decimals arrive as strings and are formatted as such, since a number would round them. */
export type Amount = number | string | null;

const PLAIN = new Intl.NumberFormat('en', {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 4,
  roundingPriority: 'morePrecision',
});
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export function formatAmount(amount: Amount): string {
  if (amount === null) return '–';
  if (typeof amount === 'number') return PLAIN.format(amount);
  return amount.replace(/\d+/, (whole) => PLAIN.format(BigInt(whole)));
}

export function countOf(count: number, noun: string): string {
  return `${formatAmount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), BYTE_UNITS.length - 1);
  return `${rounded / 1000 ** power} ${BYTE_UNITS[power]}`;
}

export function formatKey(key: Amount | boolean): string {
  if (key === null) return '(missing)';
  return key === '' ? '(empty)' : String(key);
}

/** Turns the name of an enum value into words: `UNDO_LOAD` gives "Undo load". */
export const capitalised = (name: string): string => name[0] + name.slice(1).toLowerCase().replaceAll('_', ' ');

export function formatDifference(amount: Amount): string {
  return `${Number(amount) > 0 ? '+' : ''}${formatAmount(amount)}`;
}

/** Leaves out the facts that do not apply. */
export const joinFacts = (facts: readonly unknown[]): string => facts.filter(Boolean).join(' · ');
