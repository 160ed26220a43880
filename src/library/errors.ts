// Converts internal errors to the library's public error class.
import { GraphQLError } from 'graphql';
import { TallyError } from '../util/errors.js';
import { TallyqlError } from './api.js';

/** Without the extensions that only direct the server. */
function detailsOf({ extensions: { code: _code, http: _http, ...details } }: GraphQLError): Record<string, unknown> {
  return details;
}

/** Runs `work`, and rethrows any failure as a `TallyqlError` with a documented code. */
export async function withPublicErrors<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof TallyError)
      throw new TallyqlError(error.code, error.message, error.cause ? { cause: error.cause } : undefined);
    if (error instanceof GraphQLError)
      throw new TallyqlError(String(error.extensions.code ?? 'BAD_USER_INPUT'), error.message, {
        extensions: detailsOf(error),
      });
    const { message, syscall } = error as NodeJS.ErrnoException;
    throw syscall
      ? new TallyqlError('UNAVAILABLE', `${message}. Check the disk's space and permissions.`, { cause: error })
      : new TallyqlError('INTERNAL_SERVER_ERROR', 'Unexpected error.', { cause: error });
  }
}
