// Resolves an address in S3 into inputs: one object, or those under a prefix, which is read as a folder is.
import { buffer } from 'node:stream/consumers';
import { badInput, formatCount, limitExceeded } from '../../util/errors.js';
import { importOptional } from '../../util/optional.js';
import { folderValuesOf, isHidden } from '../io/folders.js';
import { checkNoLakeMarker, LAKE_MARKER_FOLDERS } from '../io/lake-tables.js';
import type { Input } from '../split.js';
import { readS3Address } from './address.js';
import type { S3Bucket, S3Object } from './bucket.js';

const OBJECTS_MAX = 1_000_000;
const PREFETCHED_BYTES_MAX = 2 * 2 ** 20;
const MARKERS_TRIED_MAX = 100;

function inputOf(bucket: S3Bucket, object: S3Object): Input {
  const { key, sizeBytes, etag } = object;
  const slice = async (start: number, end?: number) =>
    new Uint8Array(await buffer(bucket.read(object, start, end))).buffer;
  let prefetched: Promise<Buffer> | undefined;
  return {
    name: bucket.addressOf(key),
    sizeBytes,
    folders: folderValuesOf(`/${key}`),
    version: `${etag} ${sizeBytes}`,
    ranges: { byteLength: sizeBytes, slice },
    prefetch() {
      if (sizeBytes <= PREFETCHED_BYTES_MAX) prefetched ??= buffer(bucket.read(object));
      // `open` meets the failure, if the load gets that far.
      prefetched?.catch(() => undefined);
    },
    async *open() {
      const ready = prefetched;
      prefetched = undefined;
      yield* ready ? [await ready] : bucket.read(object);
    },
  };
}

/** A prefix may be a part of a table whose log lies above it. Credentials that may not look there cannot tell. */
async function checkNoTableAbove(bucket: S3Bucket, folder: string): Promise<void> {
  const parts = folder.split('/').slice(0, -1);
  const prefixes = parts.flatMap((_, depth) =>
    LAKE_MARKER_FOLDERS.map((name) => [...parts.slice(0, depth), name, ''].join('/')),
  );
  const firstKeysOf = async (prefix: string): Promise<string[]> => {
    const keys: string[] = [];
    for await (const { key } of bucket.list(prefix, MARKERS_TRIED_MAX)) if (keys.push(key) === MARKERS_TRIED_MAX) break;
    return keys;
  };
  const keys = await Promise.all(prefixes.map((prefix) => firstKeysOf(prefix).catch(() => [])));
  for (const key of keys.flat()) checkNoLakeMarker(bucket.addressOf(folder), key);
}

export async function s3Inputs(address: string): Promise<Input[]> {
  const { bucket: name, key } = readS3Address(address);
  const { S3Bucket } = await importOptional(() => import('./bucket.js'), 'Reading from S3', '@aws-sdk/client-s3');
  const bucket = await S3Bucket.open(name);
  const isFolder = key === '' || key.endsWith('/');
  const named = isFolder ? undefined : await bucket.find(key);
  if (named?.sizeBytes) return [inputOf(bucket, named)];
  const folder = isFolder ? key : `${key}/`;
  const inputs: Input[] = [];
  for await (const object of bucket.list(folder)) {
    const path = object.key.slice(folder.length);
    checkNoLakeMarker(bucket.addressOf(object.key), object.key);
    // Consoles and Hadoop stand for a folder by an empty object.
    if (isHidden(path) || object.sizeBytes === 0) continue;
    if (inputs.push(inputOf(bucket, object)) > OBJECTS_MAX)
      throw limitExceeded(
        `${address}: It holds more than ${formatCount(OBJECTS_MAX)} objects. Load one longer prefix at a time.`,
      );
  }
  if (inputs.length === 0 && named) return [inputOf(bucket, named)];
  if (inputs.length === 0 && /[*?]/.test(key))
    throw badInput(`${address}: An address in S3 cannot be a glob. Name one object, or the folder that has them.`);
  if (inputs.length === 0)
    throw badInput(
      `${address}: There is no such object, and none to load under ${folder || 'it'}. Check the key, and that these credentials have s3:GetObject.`,
    );
  await checkNoTableAbove(bucket, folder);
  return inputs;
}
