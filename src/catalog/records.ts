// Small records are JSON, sealed with a checksum.
import { seal, unseal } from '../segment/bytes.js';

export function encodeRecord(record: unknown): Buffer {
  return seal(Buffer.from(JSON.stringify(record)));
}

/** `subject` names the record if it is damaged. */
export function decodeRecord<Record>(bytes: Buffer, subject: string): Record {
  return JSON.parse(unseal(bytes, subject).toString());
}
