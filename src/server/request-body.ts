import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { limitExceeded } from '../model/errors.js';

export const BODY_BYTES_MAX = 32 * 2 ** 20;

function checkSize(bytes: number): void {
  if (bytes > BODY_BYTES_MAX)
    throw limitExceeded(
      `The request is larger than ${BODY_BYTES_MAX / 2 ** 20} MiB. Send less at a time, or load a file.`,
    );
}

export async function readBody(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    checkSize(bytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Node holds a body to its declared length, so only one without any has to be counted. Yoga takes it from `body`,
 * as a stream: it lists that object's keys, which for a buffer would be one for each byte. */
export async function limitBody(request: IncomingMessage & { body?: Readable }): Promise<void> {
  if (request.headers['transfer-encoding']) request.body = Readable.from(await readBody(request));
  else checkSize(Number(request.headers['content-length'] ?? 0));
}
