import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { limitExceeded } from '../model/errors.js';
import { describeBytes, type Limits, orRaise } from '../model/limits.js';
import { HttpRefusal } from './errors.js';

function checkSize(bytes: number, { bodyBytes }: Limits): void {
  if (bytes <= bodyBytes) return;
  throw limitExceeded(
    `The request is larger than ${describeBytes(bodyBytes)}. Send less at a time, load a file, ${orRaise('bodyBytes')}`,
  );
}

/** A web page can post a form or plain text anywhere without asking, and an old browser names no origin when it does. */
export function checkBodyType({ headers }: IncomingMessage): void {
  if (/^application\/(json|graphql)/i.test(headers['content-type'] ?? '')) return;
  throw new HttpRefusal(415, 'BAD_USER_INPUT', 'The body must be JSON. Send it with "Content-Type: application/json".');
}

export async function readBody(request: IncomingMessage, limits: Limits): Promise<Buffer> {
  checkSize(Number(request.headers['content-length'] ?? 0), limits);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    checkSize(bytes, limits);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Node holds a body to its declared length, so only one without any has to be counted. Yoga takes it from `body`,
 * as a stream: it lists that object's keys, which for a buffer would be one for each byte. */
export async function limitBody(request: IncomingMessage & { body?: Readable }, limits: Limits): Promise<void> {
  if (request.headers['transfer-encoding']) request.body = Readable.from(await readBody(request, limits));
  else checkSize(Number(request.headers['content-length'] ?? 0), limits);
}
