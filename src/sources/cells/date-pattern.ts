// Reads times by Unicode date patterns, through date-fns.
import { createRequire } from 'node:module';
import { civilMs } from '../../model/time/time.js';
import type { Zone } from '../../model/time/zone.js';
import { badInput, quote } from '../../util/errors.js';
import { fitCompactFormat, isCompactFormat } from './compact-time.js';

// date-fns is loaded on first use, because it is about a hundred modules and most files do not need it.
const require = createRequire(import.meta.url);
let library: (typeof import('date-fns/parse') & typeof import('@date-fns/utc')) | undefined;

/** Two-digit years resolve to within fifty years of this fixed date, so results do not depend on today's date. */
const REFERENCE_MS = civilMs(2020, 1, 1);

/** Milliseconds for the text, taken as UTC unless it has an offset. NaN if it does not fit the pattern. */
export function parsePattern(text: string, pattern: string): number {
  library ??= { ...require('date-fns/parse'), ...require('@date-fns/utc') };
  const { parse, utc } = library as NonNullable<typeof library>;
  return parse(text, pattern, REFERENCE_MS, { in: utc, useAdditionalDayOfYearTokens: true }).getTime();
}

function lettersOf(format: string): string {
  return format.replace(/'[^']*'/g, '');
}

function badFormat(format: string, fault: string): Error {
  return badInput(`@source(format: ${quote(format)}) ${fault}. Write a pattern such as "dd/MM/yyyy HH:mm:ss".`);
}

/** Refuses the patterns that date-fns would read to a plausible but wrong time. */
export function checkFormat(format: string): void {
  const letters = lettersOf(format);
  const unknown = /[^GyRuQqMLIdDEiecabBhHKkmsSXxtTo\W\d_]/.exec(letters);
  if (unknown) throw badFormat(format, `has the letter ${unknown[0]}, which is not supported`);
  if (!/[yuRtT]/.test(letters)) throw badFormat(format, 'has no year');
  if (/[hK]/.test(letters) && !/[abB]/.test(letters)) throw badFormat(format, 'has a 12-hour clock but no AM or PM');
  if (/d/.test(letters) && !/[ML]/.test(letters)) throw badFormat(format, 'has a day but no month, which is MM');
  if (/D/.test(letters) && /[ML]/.test(letters)) throw badFormat(format, 'has D, the day of the year, in place of d');
  if (/MM.*MM/.test(letters.replace(/M{3,}/, 'MM'))) throw badFormat(format, 'has two months; minutes are mm');
  if (/S/.test(letters) && !/s/.test(letters)) throw badFormat(format, 'has S, a fraction, but no seconds');
}

const YEAR_1000_MS = civilMs(1000, 1, 1);

export function patternReader(format: string, zone: Zone | undefined): (text: string) => number {
  const isAbsolute = /[XxtT]/.test(lettersOf(format)) || format.endsWith("'Z'");
  const isCompact = isCompactFormat(format);
  return (text) => {
    const fitted = isCompact ? fitCompactFormat(text, format) : text;
    let ms: number;
    try {
      ms = fitted === undefined ? Number.NaN : parsePattern(fitted, format);
    } catch (error) {
      throw badFormat(format, `cannot be used: ${(error as Error).message}`);
    }
    // date-fns lets `yyyy` match "24" as the year 24, so refuse years before 1000 unless they are zero-padded.
    if (Number.isNaN(ms) || (ms < YEAR_1000_MS && !/0\d{3}/.test(text))) {
      throw badInput(`${quote(text)} is not a real time in the format ${quote(format)}. Correct it, or the format.`);
    }
    return zone && !isAbsolute ? zone.instantOf(ms) : ms;
  };
}
