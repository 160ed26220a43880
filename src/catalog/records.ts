// Encodes and decodes the catalog's small records: JSON followed by a checksum.

import { verifyChecksum, withChecksum } from '../columnar/encoding/bytes.js';
import { corrupted } from '../util/errors.js';

export function encodeRecord(record: unknown): Buffer {
  return withChecksum(Buffer.from(JSON.stringify(record)));
}

export function parseJson<Parsed>(bytes: Buffer, subject: string, revive?: Parameters<JSON['parse']>[1]): Parsed {
  try {
    return JSON.parse(bytes.toString(), revive);
  } catch {
    throw corrupted(`${subject} is malformed`);
  }
}

/** `subject` names the record in the error if it is damaged. */
export function decodeRecord<Record>(bytes: Buffer, subject: string): Record {
  return parseJson(verifyChecksum(bytes, subject), subject);
}

/** Fields of the root, the writer slots and the journal whose stored name differs from their name in the code. */
const STORED_NAMES = new Map([
  ['slots', 'lanes'],
  ['oldestRead', 'pinned'],
  ['flushed', 'sealed'],
  ['flushedBefore', 'sealedBefore'],
]);
const NAMES_IN_CODE = new Map([...STORED_NAMES].map(([name, stored]) => [stored, name]));

function renameFields(value: unknown, names: ReadonlyMap<string, string>): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => renameFields(item, names));
  return Object.fromEntries(
    Object.entries(value).map(([name, field]) => [names.get(name) ?? name, renameFields(field, names)]),
  );
}

/** Encodes the root, a writer slot or a journal edit, with the stored field names. */
export function encodeStateRecord(record: object): Buffer {
  return encodeRecord(renameFields(record, STORED_NAMES));
}

export function decodeStateRecord<Record>(bytes: Buffer, subject: string): Record {
  return renameFields(decodeRecord(bytes, subject), NAMES_IN_CODE) as Record;
}
