// Reads a request's body, and checks its content type, size and encoding.
import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { describeBytes, type Limits, raiseLimitHint } from '../../model/limits.js';
import { badInput, limitExceeded } from '../../util/errors.js';
import { HttpRefusal } from '../errors.js';
import { toExactJson } from '../graphql/exact-json.js';

/** Lenient decoding turns invalid bytes into U+FFFD, which would merge Latin-1 "Zoë" and "Zoé" into one value. */
const notUtf8 = (part: string): HttpRefusal =>
  new HttpRefusal(400, 'BAD_USER_INPUT', `The request's ${part} is not UTF-8. Have the client encode it as that.`);

/** Drops a byte order mark, which Windows programs write and `JSON.parse` refuses. */
export function decodeBody(body: Uint8Array): string {
  if (!isUtf8(body)) throw notUtf8('body');
  return new TextDecoder().decode(body);
}

export function checkUrlEncoding(url: string): void {
  // Only valid escapes are checked. Any other percent sign is a literal.
  for (const [escapes] of url.matchAll(/(%[\da-f]{2})+/gi))
    if (!isUtf8(Buffer.from(escapes.replaceAll('%', ''), 'hex'))) throw notUtf8('address');
}

function checkSize(bytes: number, { bodyBytes }: Limits): void {
  if (bytes <= bodyBytes) return;
  throw limitExceeded(
    `The request is larger than ${describeBytes(bodyBytes)}. Send less at a time, load a file, ${raiseLimitHint('bodyBytes')}`,
  );
}

/** Blocks CSRF: any web page can post a form or plain text without a preflight, and old browsers send no Origin. */
export function checkBodyType({ headers, readableEnded }: IncomingMessage): void {
  const refusal = (message: string): HttpRefusal => new HttpRefusal(415, 'BAD_USER_INPUT', message);
  if (!/^application\/(json|graphql)/i.test(headers['content-type'] ?? ''))
    throw refusal('The body must be JSON. Send it with "Content-Type: application/json".');
  // Middleware that has already read the body has also decompressed it.
  if (!readableEnded && /gzip|deflate|br|zstd|compress/i.test(headers['content-encoding'] ?? ''))
    throw refusal('The body is compressed. Send it without a Content-Encoding, or load a gzip file.');
}

/** Recovers the body after middleware such as `express.json()` has consumed the stream. */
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

/**
 * Enforces the size limit. Node holds a body to its Content-Length, so only chunked or already parsed bodies are
 * measured. Returns a stream because Yoga enumerates the body's keys, and a Buffer has one for every byte.
 */
export async function limitedBody(request: IncomingMessage, limits: Limits): Promise<Readable> {
  if (request.headers['transfer-encoding'] || (request.readableEnded && request.method === 'POST'))
    return Readable.from(await readBody(request, limits));
  checkSize(Number(request.headers['content-length'] ?? 0), limits);
  return request;
}
