// The error type that users see, and helpers for writing its messages.
export type ErrorCode =
  | 'BAD_USER_INPUT'
  | 'LIMIT_EXCEEDED'
  | 'CONFLICT'
  | 'QUOTA_EXCEEDED'
  | 'UNAUTHENTICATED'
  | 'FORBIDDEN'
  | 'DATA_CORRUPTED'
  | 'UNAVAILABLE';

/** A failure that the user may read: its message names the cause and the remedy. Any other error is our bug. */
export class TallyError extends Error {
  override readonly name = 'TallyError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The server has no room for a request just now. Nothing is wrong with the request, so it can be sent again. */
export class Busy extends TallyError {
  readonly retryAfterSeconds: number;

  constructor(message: string, retryAfterSeconds: number) {
    super('UNAVAILABLE', message);
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** `quota` is a position in the mutation's list, and `used` is the figure without its events. */
type QuotaDetails = Readonly<Record<'quota' | 'figure' | 'used' | 'limit', unknown>>;

export class QuotaExceeded extends TallyError {
  readonly details: QuotaDetails;

  constructor(message: string, details: QuotaDetails) {
    super('QUOTA_EXCEEDED', message);
    this.details = details;
  }
}

export function badInput(message: string): TallyError {
  return new TallyError('BAD_USER_INPUT', message);
}

export function stopping(): TallyError {
  return new TallyError('UNAVAILABLE', 'tallyql is stopping. Try again once it is back.');
}

export function limitExceeded(message: string): TallyError {
  return new TallyError('LIMIT_EXCEEDED', message);
}

export function corrupted(detail: string): TallyError {
  return new TallyError(
    'DATA_CORRUPTED',
    `The store is damaged: ${detail}. Restore it from a backup or load it again.`,
  );
}

export function isCorruption(error: unknown): error is TallyError {
  return error instanceof TallyError && error.code === 'DATA_CORRUPTED';
}

/** Prefixes a TallyError's message with where it arose, such as a file or field. Other errors pass unchanged. */
export function prefixError(error: unknown, prefix: string): unknown {
  return error instanceof TallyError ? new TallyError(error.code, `${prefix}: ${error.message}`) : error;
}

/** Runs `check`, and applies `prefixError` to anything that it throws. */
export function withErrorPrefix<Result>(prefix: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    throw prefixError(error, prefix);
  }
}

/** For conditions that no input and no disk fault can make false. */
export function invariant(holds: boolean, rule: string): asserts holds {
  if (!holds) throw new Error(`Internal rule broken: ${rule}.`);
}

const QUOTED_LENGTH_MAX = 60;

/** A user's value as it appears in a message: on one line, and short. */
export function quote(value: unknown): string {
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'a list' : 'an object';
  if (typeof value !== 'string') return String(value);
  return JSON.stringify(value.length > QUOTED_LENGTH_MAX ? `${value.slice(0, QUOTED_LENGTH_MAX)}…` : value);
}

/** A count as it appears in a message, whatever the host's locale. */
export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

export function pluralize(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}
