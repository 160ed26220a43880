// Small records are JSON, sealed with a checksum.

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

/** `subject` names the record if it is damaged. */
export function decodeRecord<Record>(bytes: Buffer, subject: string): Record {
  return parseJson(verifyChecksum(bytes, subject), subject);
}

/** The fields of the root, the slots and the journal that are stored under another name than the code gives them. */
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

/** For the root, a writer slot or an edit in the journal. */
export function encodeStateRecord(record: object): Buffer {
  return encodeRecord(renameFields(record, STORED_NAMES));
}

export function decodeStateRecord<Record>(bytes: Buffer, subject: string): Record {
  return renameFields(decodeRecord(bytes, subject), NAMES_IN_CODE) as Record;
}
