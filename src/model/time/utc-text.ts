// Reads and writes the usual form of a time, `2024-05-01T12:00:00.000Z`, several times as fast as `Date` does.
// The calendar arithmetic counts years from March, so that a leap day comes last, in eras of 400 years.

const DAY_MS = 86_400_000;
const ERA_DAYS = 146_097;
/** The days from 0000-03-01 to 1970-01-01. */
const EPOCH_DAYS = 719_468;
const MONTH_DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const [ZERO, DASH, COLON, POINT, LETTER_T, LETTER_Z] = Array.from('0-:.TZ', (mark) => mark.charCodeAt(0));
const USUAL_FORM = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{3})?Z$/;

/** Integer division, for amounts from 0 to 2^31. */
const divide = (amount: number, by: number): number => (amount / by) | 0;
const daysBeforeYear = (year: number): number => 365 * year + divide(year, 4) - divide(year, 100) + divide(year, 400);
const daysBeforeMonth = (monthFromMarch: number): number => divide(153 * monthFromMarch + 2, 5);
const digitOf = (amount: number, unit: number): number => ZERO + (divide(amount, unit) % 10);
const pairAt = (text: string, at: number): number => (text.charCodeAt(at) - ZERO) * 10 + text.charCodeAt(at + 1) - ZERO;

/** The milliseconds may be left out. Gives undefined for any other form, and for a leap day or an impossible time. */
export function parseUtcText(text: string): number | undefined {
  if (!USUAL_FORM.test(text)) return undefined;
  const year = pairAt(text, 0) * 100 + pairAt(text, 2);
  const month = pairAt(text, 5);
  const day = pairAt(text, 8);
  const hour = pairAt(text, 11);
  const minute = pairAt(text, 14);
  const second = pairAt(text, 17);
  const isDate = year >= 1 && month >= 1 && month <= 12 && day >= 1 && day <= MONTH_DAYS[month - 1];
  if (!isDate || hour > 23 || minute > 59 || second > 59) return undefined;
  const ms = text.charCodeAt(19) === POINT ? pairAt(text, 20) * 10 + text.charCodeAt(22) - ZERO : 0;
  const days = daysBeforeYear(month > 2 ? year : year - 1) + daysBeforeMonth((month + 9) % 12) + day - 1 - EPOCH_DAYS;
  return days * DAY_MS + ((hour * 60 + minute) * 60 + second) * 1000 + ms;
}

/** `ms` must be a whole number in the years 1 to 9999. */
export function formatUtcText(ms: number): string {
  const epochDay = Math.floor(ms / DAY_MS);
  const clockMs = ms - epochDay * DAY_MS;
  const days = epochDay + EPOCH_DAYS;
  // Dividing by the mean length of a year gives the year, or the one before it.
  let marchYear = divide(days * 400, ERA_DAYS);
  if (daysBeforeYear(marchYear + 1) <= days) marchYear++;
  const dayOfYear = days - daysBeforeYear(marchYear);
  const monthFromMarch = divide(5 * dayOfYear + 2, 153);
  const day = dayOfYear - daysBeforeMonth(monthFromMarch) + 1;
  const month = ((monthFromMarch + 2) % 12) + 1;
  const year = month > 2 ? marchYear : marchYear + 1;
  const hour = divide(clockMs, 3_600_000);
  const minute = divide(clockMs, 60_000) % 60;
  const second = divide(clockMs, 1000) % 60;
  // biome-ignore format: one line for each part of the text
  return String.fromCharCode(
    digitOf(year, 1000), digitOf(year, 100), digitOf(year, 10), digitOf(year, 1), DASH,
    digitOf(month, 10), digitOf(month, 1), DASH,
    digitOf(day, 10), digitOf(day, 1), LETTER_T,
    digitOf(hour, 10), digitOf(hour, 1), COLON,
    digitOf(minute, 10), digitOf(minute, 1), COLON,
    digitOf(second, 10), digitOf(second, 1), POINT,
    digitOf(clockMs, 100), digitOf(clockMs, 10), digitOf(clockMs, 1), LETTER_Z,
  );
}
