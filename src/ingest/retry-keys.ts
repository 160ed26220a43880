import { Receipts } from '../catalog/receipts.js';
import { quote, TallyError } from '../model/errors.js';
import type { Store } from '../store/store.js';

/** What a key was first used for. */
export interface KeyReceipt {
  readonly digest: string;
}

export function retryKeys(store: Store, dataset: string, keepMs: number): Receipts<KeyReceipt> {
  return new Receipts(store, dataset, 'key', keepMs);
}

export function keyConflict(key: string): TallyError {
  return new TallyError(
    'CONFLICT',
    `The key ${quote(key)} was already used with other events. Send the same events to retry, or use a new key.`,
  );
}
