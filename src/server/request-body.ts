import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { badInput, limitExceeded } from '../model/errors.js';
import { describeBytes, type Limits, orRaise } from '../model/limits.js';
import { HttpRefusal } from './errors.js';
import { toExactJson } from './exact-json.js';

function checkSize(bytes: number, { bodyBytes }: Limits): void {
  if (bytes <= bodyBytes) return;
  throw limitExceeded(
    `The request is larger than ${describeBytes(bodyBytes)}. Send less at a time, load a file, ${orRaise('bodyBytes')}`,
  );
}

/** A web page can post a form or plain text anywhere without asking, and an old browser names no origin when it does. */
export function checkBodyType({ headers, readableEnded }: IncomingMessage): void {
  const refusal = (message: string): HttpRefusal => new HttpRefusal(415, 'BAD_USER_INPUT', message);
  if (!/^application\/(json|graphql)/i.test(headers['content-type'] ?? ''))
    throw refusal('The body must be JSON. Send it with "Content-Type: application/json".');
  // Middleware that has read the body has unpacked it too.
  if (!readableEnded && /gzip|deflate|br|zstd|compress/i.test(headers['content-encoding'] ?? ''))
    throw refusal('The body is compressed. Send it without a Content-Encoding, or load a gzip file.');
}

/** What middleware such as `express.json()` has left of a body that it read. */
function parsedBody({ body }: IncomingMessage & { body?: unknown }): Buffer {
  if (Buffer.isBuffer(body)) return body;
  if (body !== undefined) return Buffer.from(typeof body === 'string' ? body : toExactJson(body));
  throw badInput('Other middleware has read the body and not kept it. Mount tallyql before that middleware.');
}

export async function readBody(request: IncomingMessage, limits: Limits): Promise<Buffer> {
  checkSize(Number(request.headers['content-length'] ?? 0), limits);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.readableEnded
    ? [parsedBody(request)]
    : request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    checkSize(bytes, limits);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Node holds a body to its declared length, so only one without any has to be counted. Yoga takes it as a stream:
 * it lists that object's keys, which for a buffer would be one for each byte. */
export async function limitedBody(request: IncomingMessage, limits: Limits): Promise<Readable> {
  if (request.headers['transfer-encoding'] || (request.readableEnded && request.method === 'POST'))
    return Readable.from(await readBody(request, limits));
  checkSize(Number(request.headers['content-length'] ?? 0), limits);
  return request;
}
