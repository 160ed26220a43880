// What clients are told of a failure.
import { GraphQLError } from 'graphql';
import { maskError } from 'graphql-yoga';
import { type ErrorCode, TallyError } from '../model/errors.js';

export const STATUS_OF: Record<ErrorCode, number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  CONFLICT: 409,
  LIMIT_EXCEEDED: 413,
  DATA_CORRUPTED: 500,
  UNAVAILABLE: 503,
};

function tallyErrorIn(error: unknown): TallyError | undefined {
  if (error instanceof GraphQLError) return tallyErrorIn(error.originalError);
  return error instanceof TallyError ? error : undefined;
}

/** Whether the operator should hear of it. A client's own mistake is only the client's concern. */
export function isOurFault(error: unknown): boolean {
  const known = tallyErrorIn(error);
  return !known || known.code === 'DATA_CORRUPTED' || known.cause !== undefined;
}

export function toClientError(error: unknown, maskedMessage: string): Error {
  const known = tallyErrorIn(error);
  if (known) {
    const { nodes, path } = error instanceof GraphQLError ? error : { nodes: undefined, path: undefined };
    return new GraphQLError(known.message, { nodes, path, extensions: { code: known.code } });
  }
  const masked = maskError(error, maskedMessage);
  // GraphQL's own refusals of variables have no code.
  if (masked instanceof GraphQLError) masked.extensions.code ??= 'BAD_USER_INPUT';
  return masked;
}

/** For routes outside GraphQL. */
export function describeFailure(error: unknown): { code: ErrorCode | 'INTERNAL_SERVER_ERROR'; message: string } {
  return error instanceof TallyError
    ? { code: error.code, message: error.message }
    : { code: 'INTERNAL_SERVER_ERROR', message: 'Unexpected error.' };
}
