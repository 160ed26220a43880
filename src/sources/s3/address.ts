// Addresses of the form `s3://bucket/prefix`.
import { badInput } from '../../util/errors.js';

export const isS3Address = (text: string): boolean => /^s3:\/\//i.test(text);

/** The key is taken as written, since S3's own tools do not percent-encode it. */
export function readS3Address(address: string): { bucket: string; key: string } {
  const [, bucket, key = ''] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/is.exec(address) ?? [];
  if (!bucket) throw badInput(`${address}: This names no bucket. Write s3://bucket/prefix.`);
  // Some servers resolve these, which would lead out of the prefix.
  if (key.split('/').some((part) => part === '..' || part === '.'))
    throw badInput(`${address}: An address in S3 cannot hold "." or "..". Write its whole key.`);
  return { bucket, key };
}
