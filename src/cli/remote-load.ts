// Runs a load through a server. If its store is new, the dataset is inferred here, where the files can be read at will.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { LoadResult } from '../ingest/load/request.js';
import { defaultDataset } from '../model/schema/definition.js';
import { engineSize, type LoadFlags } from './flags/load-flags.js';
import { type FileLoad, localLoader } from './loading.js';
import { withStore } from './open-store.js';
import type { Remote } from './remote.js';
import { termsOf, upload } from './upload.js';

export async function loadRemotely(
  remote: Remote,
  fileLoad: FileLoad,
  flags: LoadFlags,
  signal: AbortSignal,
): Promise<LoadResult> {
  const send = (definition?: string) => fileLoad.run((request) => upload(remote, flags.dataset, request, definition));
  if (!(await termsOf(remote, signal))?.isNew) return send();
  const folder = await mkdtemp(join(tmpdir(), 'tallyql-load-'));
  try {
    const inferred = await fileLoad.infer(folder);
    if (!inferred || !flags.dryRun) return await send((inferred ?? defaultDataset()).sdl);
    // The server must keep its dataset, and any empty store gives the same answer as its own.
    return await withStore(
      { ...flags, data: join(folder, 'store'), store: undefined, schema: undefined },
      { ...engineSize(flags), isPreview: true, infer: async () => inferred },
      (engine, dataset) => fileLoad.run(localLoader(engine, dataset)),
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
