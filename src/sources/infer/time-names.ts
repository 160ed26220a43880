// Judges by their names which columns say when an event happened, and which belong together.
import { wordsOf } from './field-names.js';

const BEST_NAME = /^(?:event)?(?:timestamp|time|datetime|date|ts|t)$/;
const TIME_WORD = /^(?:timestamp|time|datetime|date|ts|dt|ds|epoch|unix|at|when|created|occurred|zeit|datum|fecha)$/;
const USAGE_WORD = /^(?:usage|charge|event|consumption|metered|occurred|request|transaction)$/;
/** Times that belong to a bill, a contract or the making of the file. */
const PAPERWORK_WORD =
  /^(?:bill|billing|billed|invoice|statement|due|export|exported|ingest|ingested|ingestion|load|loaded|partition|updated|modified|reservation|savings|commitment|contract|subscription|expires|expiry|expiration|birth)$/;
const END_WORD = /^(?:end|ended|ends|stop|stopped|until|to|finish|finished|dropoff)$/;
/** Words that say nothing of which time it is. */
const PLAIN_WORD = /^(?:date|day|time|clock|hour|hr|of|dt|ds|datum|zeit|uhrzeit|fecha|hora|heure|utc|gmt|local|event)$/;

const has = (column: string, word: RegExp): boolean => wordsOf(column).some((each) => word.test(each));

export const hasTimeWord = (column: string): boolean => has(column, TIME_WORD);
export const isBestName = (column: string): boolean => BEST_NAME.test(wordsOf(column).join(''));
export const isEnd = (column: string): boolean => has(column, END_WORD);
export const isHourName = (column: string): boolean => /^(?:hour|hr|hh|hourofday)$/.test(wordsOf(column).join(''));

/** 2 for a name that says when the usage happened, 0 for paperwork, and 1 for any other. */
export function rankOfName(column: string): number {
  if (isBestName(column) || (has(column, USAGE_WORD) && !has(column, /^(?:billing|updated|modified|exported?)$/)))
    return 2;
  return has(column, PAPERWORK_WORD) ? 0 : 1;
}

const stemOf = (column: string): string =>
  wordsOf(column)
    .filter((word) => !PLAIN_WORD.test(word))
    .join();

/** 2 if a time of day is named as the date is, 1 if it may still be that date's, and otherwise 0. */
export function affinityOf(dateColumn: string, clockColumn: string): number {
  const [date, clock] = [stemOf(dateColumn), stemOf(clockColumn)];
  if (date === clock) return 2;
  return Number(clock === '' || (date === '' && /^(?:start|begin)$/.test(clock)));
}
