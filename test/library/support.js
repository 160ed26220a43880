// Helpers for the library's tests.
import { onTestFinished } from 'vitest';
import { openStore, TallyqlError } from '../../src/library/index.js';
import { scratchFolder } from '../support/store.js';

export async function open(options) {
  const store = await openStore({ data: scratchFolder(), ...options });
  onTestFinished(() => store.close());
  return store;
}

/** How a call failed, as `CODE: message`. */
export const failureOf = (call) =>
  call.then(
    () => 'no failure',
    (error) => (error instanceof TallyqlError ? `${error.code}: ${error.message}` : error),
  );
