// Builds the errors that concern a whole input, as opposed to one record.

import { describeBytes, type Limits, raiseLimitHint } from '../model/limits.js';
import { badInput, limitExceeded, TallyError } from '../util/errors.js';

const REASONS: Record<string, string> = {
  ENOENT: 'There is no such file. Check the path.',
  ENOTDIR: 'There is no such file. Check the path.',
  EACCES: 'The file may not be read. Check its permissions.',
};

/** Converts a file system error into one for the user. Other errors are returned unchanged. */
export function unreadable(error: unknown, name: string): unknown {
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (!code || !syscall) return error;
  return badInput(`${name}: ${REASONS[code] ?? `The file cannot be read (${code}). Check the path and the disk.`}`);
}

export function invalidText(location: string, encoding: string): Error {
  return badInput(
    `${location}: The text is not valid ${encoding.toUpperCase()}. ` +
      'Name its encoding, such as --encoding windows-1252 or --encoding utf-16le.',
  );
}

/** The result of `read`, or undefined if it throws a `TallyError`. */
export function tryParse<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof TallyError) return undefined;
    throw error;
  }
}

export function unpacksTooLarge(name: string, { decompressedBytes }: Limits): Error {
  return limitExceeded(
    `${name}: The file unpacks to more than ${describeBytes(decompressedBytes)}. Split it, ${raiseLimitHint('decompressedBytes')}`,
  );
}
