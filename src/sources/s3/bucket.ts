// Lists and reads one bucket through the AWS SDK, which takes credentials, region and endpoint from the `AWS_` variables.
// The SDK retries a request that fails. A body that breaks off is asked for again here, from where it stopped.
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { GetObjectCommand, HeadObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { badInput, TallyError } from '../../util/errors.js';
import { ChunkReader, IDLE } from '../io/chunk-reader.js';

const ATTEMPTS_MAX = 5;
const RETRY_PAUSE_MS = 200;
const CONNECT_MS_MAX = 10_000;
const IDLE_MS_MAX = 60_000;

export interface S3Object {
  readonly key: string;
  readonly sizeBytes: number;
  readonly etag: string;
}

type Failure = Error & { readonly code?: string; readonly $metadata?: { readonly httpStatusCode?: number } };

const statusOf = (error: Failure): number | undefined => error.$metadata?.httpStatusCode;

function explain(error: Failure, address: string, permission: string): TallyError {
  const { name, message, code } = error;
  if (name === 'CredentialsProviderError')
    return badInput(
      `${address}: There are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.`,
    );
  if (name === 'NoSuchBucket')
    return badInput(`${address}: There is no such bucket. Check its name, and AWS_ENDPOINT_URL.`);
  if (name === 'InvalidObjectState') return badInput(`${address}: The object is archived. Restore it in S3 first.`);
  if (/InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken/.test(name))
    return new TallyError('FORBIDDEN', `${address}: S3 refuses the credentials (${name}). Check the AWS_ variables.`);
  if (statusOf(error) === 403)
    return new TallyError(
      'FORBIDDEN',
      `${address}: S3 denies access (${name}). Give these credentials ${permission} on it.`,
    );
  if (statusOf(error) === 404 || statusOf(error) === 412)
    return new TallyError(
      'CONFLICT',
      `${address}: The object was changed or removed after it was listed. Run the load again.`,
    );
  return new TallyError(
    'UNAVAILABLE',
    `${address}: S3 cannot be read (${message || code || name}). Check AWS_REGION, AWS_ENDPOINT_URL and the network, and run the load again.`,
  );
}

// Named `Bucket`, the compiler would take the SDK's property of that name for the class, and rename it.
export class S3Bucket {
  readonly name: string;
  readonly #client: S3Client;

  static async open(name: string): Promise<S3Bucket> {
    const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3, AWS_DEFAULT_REGION = 'us-east-1' } = process.env;
    const region = await new S3Client().config.region().catch(() => AWS_DEFAULT_REGION);
    const client = new S3Client({
      region,
      followRegionRedirects: true,
      // Other servers than Amazon's seldom have a host name for each bucket.
      forcePathStyle: Boolean(AWS_ENDPOINT_URL || AWS_ENDPOINT_URL_S3),
      maxAttempts: ATTEMPTS_MAX,
      requestHandler: { connectionTimeout: CONNECT_MS_MAX, requestTimeout: IDLE_MS_MAX, throwOnRequestTimeout: true },
    });
    return new S3Bucket(name, client);
  }

  private constructor(name: string, client: S3Client) {
    this.name = name;
    this.#client = client;
  }

  addressOf(key: string): string {
    return `s3://${this.name}/${key}`;
  }

  /** Undefined if there is none, or if these credentials are not told. */
  async find(key: string): Promise<S3Object | undefined> {
    try {
      const head = await this.#client.send(new HeadObjectCommand({ Bucket: this.name, Key: key }));
      return { key, sizeBytes: head.ContentLength ?? 0, etag: head.ETag ?? '' };
    } catch (error) {
      // The answer to a HEAD has no reason in it. The listing that follows gets one.
      if ([400, 403, 404].includes(statusOf(error as Failure) ?? 0)) return undefined;
      throw explain(error as Failure, this.addressOf(key), 's3:GetObject');
    }
  }

  /** The objects whose keys begin so, a page at a time. */
  async *list(prefix: string, pageSize?: number): AsyncGenerator<S3Object> {
    let token: string | undefined;
    do {
      const page = await this.#client
        .send(
          new ListObjectsV2Command({ Bucket: this.name, Prefix: prefix, ContinuationToken: token, MaxKeys: pageSize }),
        )
        .catch((error) => Promise.reject(explain(error, this.addressOf(prefix), 's3:ListBucket and s3:GetObject')));
      for (const { Key: key = '', Size: sizeBytes = 0, ETag: etag = '' } of page.Contents ?? [])
        yield { key, sizeBytes, etag };
      token = page.NextContinuationToken;
    } while (token);
  }

  /** The bytes in [start, end), all of the version that was listed. */
  async *read(object: S3Object, start = 0, end = object.sizeBytes): AsyncGenerator<Buffer> {
    for (let at = start, failures = 0; at < end; ) {
      const body = await this.#get(object, at, end);
      const reader = new ChunkReader(body);
      try {
        while (at < end) {
          const chunk = await reader.next(performance.now() + IDLE_MS_MAX);
          if (chunk === IDLE || chunk === undefined) throw new Error('the answer broke off');
          [at, failures] = [at + chunk.length, 0];
          yield chunk;
        }
        // Reaching the end lets the connection be used again.
        await reader.next(performance.now() + IDLE_MS_MAX);
      } catch (error) {
        if (++failures === ATTEMPTS_MAX) throw explain(error as Failure, this.addressOf(object.key), 's3:GetObject');
        await sleep(RETRY_PAUSE_MS * failures);
      } finally {
        if (!reader.hasEnded) body.destroy();
      }
    }
  }

  async #get({ key, etag, sizeBytes }: S3Object, start: number, end: number): Promise<Readable> {
    // Only a whole object has a checksum for the SDK to verify.
    const range = end - start < sizeBytes ? `bytes=${start}-${end - 1}` : undefined;
    const { Body: body } = await this.#client
      .send(new GetObjectCommand({ Bucket: this.name, Key: key, IfMatch: etag, Range: range }))
      .catch((error) => Promise.reject(explain(error, this.addressOf(key), 's3:GetObject')));
    return body as Readable;
  }
}
