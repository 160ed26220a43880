import type { LiveBatch } from './head.js';
import { RunList } from './run-list.js';

/** All of one dataset's events. */
export interface Holdings {
  readonly runs: RunList;
  readonly head: readonly LiveBatch[];
}

/** One version of the store. It never changes. */
export interface Manifest {
  readonly version: number;
  readonly datasets: ReadonlyMap<string, Holdings>;
}

const NOTHING: Holdings = { runs: new RunList([]), head: [] };

export function holdingsOf(manifest: Manifest, dataset: string): Holdings {
  return manifest.datasets.get(dataset) ?? NOTHING;
}

/** What the root record says. The tallies reveal a record that went missing, which no checksum would. */
export interface Root {
  readonly version: number;
  readonly tallies: readonly (readonly [dataset: string, runs: number, logRecords: number])[];
}

export function rootOf({ version, datasets }: Manifest): Root {
  const tallies = [...datasets].map(([name, { runs, head }]) => {
    return [name, runs.all.length, head.reduce((sum, { versions }) => sum + versions.length, 0)] as const;
  });
  return { version, tallies: tallies.filter(([, runs, logRecords]) => runs + logRecords > 0).sort() };
}
