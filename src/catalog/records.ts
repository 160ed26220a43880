// Small records are JSON, sealed with a checksum.
import { corrupted } from '../model/errors.js';
import { seal, unseal } from '../segment/bytes.js';

export function encodeRecord(record: unknown): Buffer {
  return seal(Buffer.from(JSON.stringify(record)));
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
  return parseJson(unseal(bytes, subject), subject);
}
