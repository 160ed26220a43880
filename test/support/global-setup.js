// Vitest's global setup.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives the run a temporary folder of its own, so that nothing outlives it, even after a test that was killed. */
export default function setup() {
  const folder = mkdtempSync(join(tmpdir(), 'tallyql-'));
  process.env.TMPDIR = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}
