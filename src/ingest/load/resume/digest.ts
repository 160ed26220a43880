// Computes the SHA-256 of an input's bytes, and detects a file that changes while it is read.
import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import type { Input } from '../../../sources/split.js';
import { TallyError } from '../../../util/errors.js';

/** Reads the input to its end. */
export async function digestOf(input: Input, signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of input.open()) {
    signal?.throwIfAborted();
    hash.update(chunk);
  }
  return hash.digest('hex');
}

async function fileSignature({ path }: Input): Promise<string | undefined> {
  const stats = path === undefined ? undefined : await stat(path).catch(() => undefined);
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

/**
 * Returns a check that throws if the file has changed since this call. A file is hashed and parsed in separate reads,
 * so its digest identifies its events only if it stayed the same.
 */
export async function watchForChange(input: Input): Promise<() => Promise<void>> {
  const before = await fileSignature(input);
  return async () => {
    if ((await fileSignature(input)) === before) return;
    throw new TallyError(
      'CONFLICT',
      `${input.name} changed while it was being read. Load it when it is complete, or pipe it in with --publish early.`,
    );
  };
}

/** Wraps a stream, which can be read only once, to hash it as it is read. Call `digest` after it has ended. */
export function digesting<Kind extends Input>(input: Kind): { input: Kind; digest(): string } {
  const hash = createHash('sha256');
  async function* open(): AsyncIterable<Buffer> {
    for await (const chunk of input.open()) {
      hash.update(chunk);
      yield chunk;
    }
  }
  return { input: { ...input, open }, digest: () => hash.digest('hex') };
}
