// Converts errors to what clients see, and decides which ones to log.
import { GraphQLError } from 'graphql';
import { maskError } from 'graphql-yoga';
import { Busy, type ErrorCode, QuotaExceeded, TallyError } from '../util/errors.js';

/** Rejects a whole request with a specific HTTP status, even where GraphQL would answer 200. */
export class HttpRefusal extends TallyError {
  readonly http: { readonly status: number; readonly headers: Record<string, string> };

  constructor(status: number, code: ErrorCode, message: string, headers: Record<string, string> = {}) {
    super(code, message);
    this.http = { status, headers };
  }
}

/** The status and headers that an error calls for, if they are not the usual ones for its code. */
export function httpOf(error: unknown): HttpRefusal['http'] | undefined {
  if (error instanceof Busy) return { status: 503, headers: { 'retry-after': String(error.retryAfterSeconds) } };
  return error instanceof HttpRefusal ? error.http : undefined;
}

export function unauthenticated(message: string): HttpRefusal {
  return new HttpRefusal(401, 'UNAUTHENTICATED', message, { 'www-authenticate': 'Bearer' });
}

export function tokenExpired(expiresMs: number): HttpRefusal {
  return unauthenticated(`The token expired at ${new Date(expiresMs).toISOString()}. Get a new one.`);
}

/** Reported like a validation error: status 400 if the client accepts `application/graphql-response+json`. */
export function requestTooLarge(message: string): GraphQLError {
  return new GraphQLError(message, { extensions: { code: 'LIMIT_EXCEEDED', http: { spec: true, status: 400 } } });
}

function tallyErrorIn(error: unknown): TallyError | undefined {
  if (error instanceof GraphQLError) return tallyErrorIn(error.originalError);
  return error instanceof TallyError ? error : undefined;
}

/** True for errors that the operator should see in the log, as opposed to a client's own mistakes. */
export function isServerFault(error: unknown): boolean {
  const known = tallyErrorIn(error);
  return !known || known.code === 'DATA_CORRUPTED' || known.cause !== undefined;
}

export function toClientError(error: unknown, maskedMessage: string): Error {
  const known = tallyErrorIn(error);
  if (known) {
    const { nodes, path } = error instanceof GraphQLError ? error : { nodes: undefined, path: undefined };
    const http = httpOf(known);
    const extensions = {
      code: known.code,
      ...(known instanceof QuotaExceeded && known.details),
      ...(http && { http }),
    };
    return new GraphQLError(known.message, { nodes, path, extensions });
  }
  const masked = maskError(error, maskedMessage);
  // graphql-js sets no code on variable coercion errors.
  if (masked instanceof GraphQLError) masked.extensions.code ??= 'BAD_USER_INPUT';
  return masked;
}

/** The code and message to send on routes outside GraphQL. Unexpected errors are masked. */
export function describeFailure(error: unknown): { code: ErrorCode | 'INTERNAL_SERVER_ERROR'; message: string } {
  return error instanceof TallyError
    ? { code: error.code, message: error.message }
    : { code: 'INTERNAL_SERVER_ERROR', message: 'Unexpected error.' };
}
