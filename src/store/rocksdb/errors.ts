// The binding gives only the text of RocksDB's status, which begins with its kind.
import { corrupted, TallyError } from '../../util/errors.js';

/** Damaged bytes may also read as a feature that RocksDB lacks, or as the name of a file that is not there. */
const DAMAGE = /^(Corruption|Not implemented|Invalid argument|NotFound)|^IO error: No such file or directory/;
const LOCK_HELD = /^IO error: (While lock file|lock hold by current process)/;

export function isLockHeld(error: unknown): boolean {
  return LOCK_HELD.test((error as Error).message);
}

export function explain(error: unknown, action: string): TallyError {
  if (error instanceof TallyError) return error;
  const { message } = error as Error;
  if (DAMAGE.test(message)) return corrupted(`RocksDB reports "${message}"`);
  return new TallyError(
    'UNAVAILABLE',
    `Cannot ${action}: ${message}. Check the disk's space and permissions, then restart.`,
    { cause: error },
  );
}
