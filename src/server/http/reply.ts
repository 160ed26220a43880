// Writes the responses of the routes outside GraphQL.
import type { ServerResponse } from 'node:http';
import type { Limits } from '../../model/limits.js';
import type { ErrorCode } from '../../util/errors.js';
import { describeFailure, httpOf } from '../errors.js';

const STATUS_OF: Record<ErrorCode, number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  CONFLICT: 409,
  QUOTA_EXCEEDED: 409,
  LIMIT_EXCEEDED: 413,
  DATA_CORRUPTED: 500,
  UNAVAILABLE: 503,
};

/** How long the rest of an unwanted body may pause, and how long it may take in all. */
const LINGER_IDLE_MS = 2000;
const LINGER_MS = 30_000;
/**
 * Sends the response's last bytes, and discards the rest of the request before it ends. Closing a socket with unread
 * bytes resets it, and a proxy that is still sending would report that as its own 502 in place of the response.
 */
export function endAfterRequest(response: ServerResponse, last: string | Buffer): void {
  const { req: request } = response;
  if (request.complete || response.destroyed) return void response.end(last);
  response.write(last);
  const giveUp = (): void => void response.end(() => request.destroy());
  const idle = setTimeout(giveUp, LINGER_IDLE_MS);
  const deadline = setTimeout(giveUp, LINGER_MS);
  response.once('close', () => {
    clearTimeout(idle);
    clearTimeout(deadline);
  });
  // A reader that was abandoned still listens for `readable`, which keeps the stream paused.
  request.removeAllListeners('readable');
  request.on('data', () => idle.refresh()).once('end', () => response.end());
  request.resume();
}

function drained(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const settle = (): void => {
      response.off('drain', settle).off('close', settle);
      resolve();
    };
    response.on('drain', settle).on('close', settle);
  });
}

/** Writes `chunks` without ending the response. A client that stops reading is cut off, which closes `chunks`. */
export async function writeChunks(
  response: ServerResponse,
  chunks: AsyncIterable<string | Buffer>,
  limits: Limits,
): Promise<void> {
  // With nothing left to send, the silence is the server's own, as when an export scans rows that do not match.
  response.setTimeout(1000 * limits.idleSeconds, () => response.writableLength > 0 && response.destroy());
  for await (const chunk of chunks) {
    if (!response.destroyed && !response.write(chunk)) await drained(response);
    if (response.destroyed) throw new Error('The client has left.');
  }
}

export async function replyWithStream(
  response: ServerResponse,
  type: string,
  chunks: AsyncIterable<string | Buffer>,
  limits: Limits,
): Promise<void> {
  // Chunked even for HTTP/1.0, which nginx speaks by default. There, a response that broke off would look complete.
  response.writeHead(200, { 'content-type': type, 'transfer-encoding': 'chunked' });
  await writeChunks(response, chunks, limits);
  response.end();
}

export function reply(response: ServerResponse, status: number, body: object, headers?: Record<string, string>): void {
  const text = JSON.stringify(body);
  response.writeHead(status, {
    'content-type': 'application/json; charset=utf-8',
    'content-length': Buffer.byteLength(text),
    ...headers,
  });
  endAfterRequest(response, text);
}

export function replyWithFailure(response: ServerResponse, error: unknown): void {
  const { code, message } = describeFailure(error);
  const { status, headers } = httpOf(error) ?? { status: code === 'INTERNAL_SERVER_ERROR' ? 500 : STATUS_OF[code] };
  // Once the headers are sent, closing the connection is the only way to signal an incomplete response.
  if (response.headersSent) response.destroy();
  else reply(response, status, { errors: [{ message, extensions: { code } }] }, headers);
}
