// How store entries map to MongoDB documents:
//
//   { _id: "6b6579", value }               an entry. MongoDB sorts binary ids by length first, so the key is in hex
//   { _id: "6b6579", value, parts: 2 }     the start of a value that is too large for one document
//   { _id: "6b6579-1", value }             its next part. "-" sorts before any digit, so parts follow their entry
//   { _id: "~id", hasLanded, settledAt }   a commit's outcome, which MongoDB deletes after an hour

import type { KeyRange } from '../../model/values/key-codec.js';
import { corrupted } from '../../util/errors.js';
import type { Entry } from '../store.js';

const PART_BYTES = 8 * 2 ** 20;
export const OUTCOME_TTL_SECONDS = 3600;

export interface Item {
  readonly _id: string;
  readonly value?: Buffer;
  readonly parts?: number;
  /** The id of the last commit that wrote or expected this document. */
  readonly commit?: string;
  readonly hasLanded?: boolean;
  readonly settledAt?: Date;
}

export const idOf = (key: Buffer): string => key.toString('hex');

export function idRange({ start, end }: KeyRange): { $gte: string; $lt: string } {
  return { $gte: idOf(start), $lt: idOf(end) };
}

export function isPart({ _id }: Item): boolean {
  return _id.includes('-');
}

export function partIdsOf({ _id, parts = 0 }: Item): string[] {
  return Array.from({ length: parts }, (_, part) => `${_id}-${part + 1}`);
}

export function itemsOf([key, value]: Entry): Item[] {
  if (value.length <= PART_BYTES) return [{ _id: idOf(key), value }];
  const slice = (part: number): Buffer => value.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
  const first = { _id: idOf(key), value: slice(0), parts: Math.ceil(value.length / PART_BYTES) - 1 };
  return [first, ...partIdsOf(first).map((_id, index) => ({ _id, value: slice(index + 1) }))];
}

export function joinParts(first: Item, parts: ReadonlyMap<string, Item>): Buffer {
  const values = [first.value, ...partIdsOf(first).map((_id) => parts.get(_id)?.value)];
  if (values.includes(undefined)) throw corrupted('a part of a large record is missing');
  return Buffer.concat(values as Buffer[]);
}

export function outcomeItem(commit: string, hasLanded: boolean): Item {
  return { _id: `~${commit}`, hasLanded, settledAt: new Date() };
}
