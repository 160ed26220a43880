// JSON responses for the routes outside GraphQL.
import type { ServerResponse } from 'node:http';
import type { ErrorCode } from '../../util/errors.js';
import { describeFailure, HttpRefusal } from '../errors.js';

const STATUS_OF: Record<ErrorCode, number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  CONFLICT: 409,
  LIMIT_EXCEEDED: 413,
  DATA_CORRUPTED: 500,
  UNAVAILABLE: 503,
};

export function reply(response: ServerResponse, status: number, body: object, headers?: Record<string, string>): void {
  response
    .writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers })
    .end(JSON.stringify(body));
}

export function replyWithFailure(response: ServerResponse, error: unknown): void {
  const { code, message } = describeFailure(error);
  const { status, headers } =
    error instanceof HttpRefusal
      ? error.http
      : { status: code === 'INTERNAL_SERVER_ERROR' ? 500 : STATUS_OF[code], headers: {} };
  // Once the headers are sent, closing the connection is the only way to signal an incomplete response.
  if (response.headersSent) response.destroy();
  else reply(response, status, { errors: [{ message, extensions: { code } }] }, headers);
}
