// The inputs of the early-publishing loads left half published in test/fixtures/store-1-interrupted. Each failed after
// its fourth row.
import { hash } from 'node:crypto';
import { Readable } from 'node:stream';

/** Visit is stored by the day, and Call has event ids. */
export const definition = (gained = '') => `
type Event @dataset { at: Timestamp! user: Int customer: String bytes: Int @measure ${gained} }
type Visit @dataset(granularity: DAY) { at: Timestamp! user: Int }
type Call @dataset { at: Timestamp! user: Int id: ID @eventId }`;

export const IN_PAIRS = { publish: 'EARLY', publishEvery: 2 };

/** CSV rows for one user. The fixture's definition has no fields for `region` and `cost`. */
export function csvOf(user, rows) {
  return `at,user,bytes,region,cost\n${Array.from({ length: rows }, (_, at) => `${at},${user},5,eu,1\n`).join('')}`;
}

export const PIPE = { user: 1, name: 'a pipe' };
export const FILE = { user: 2, name: 'a.csv', senderPath: '/logs/a.csv' };
export const FILE_IN_FOLDER = { user: 3, name: 'a.csv', senderPath: '/logs/customer=c/a.csv' };
/** This load completed, with four rows, in the Visit dataset. */
export const FINISHED_PIPE = { user: 4, name: 'a pipe' };

/** JSON Lines for the Call dataset, in which the id of one row is empty. */
export function withEmptyId(emptyRow, rows) {
  const lineOf = (at) => `${JSON.stringify({ at, user: emptyRow, id: at === emptyRow ? '' : `${emptyRow} ${at}` })}\n`;
  return Array.from({ length: rows }, (_, at) => lineOf(at)).join('');
}

/** Builds an input. One with a `senderPath` gets a digest, as an uploaded file does. */
export function inputOf({ name, senderPath }, text) {
  const digest = senderPath && hash('sha256', text);
  return { name, senderPath, digest, open: () => Readable.from([Buffer.from(text)]) };
}
