// The few small records that say what a store holds right now. Changes to runs rewrite the root. A mutation rewrites
// only its process's lane, so writers do not queue on one record.
import { corrupted } from '../model/errors.js';
import { decodeKey, prefixRange } from '../model/key-codec.js';
import type { TickRange } from '../model/time.js';
import type { Store } from '../store/store.js';
import { KEYS } from './keys.js';
import type { Positions } from './positions.js';
import { decodeRecord } from './records.js';

export interface DatasetRoot {
  readonly name: string;
  /** Reveals a run's record that went missing, which no checksum would. */
  readonly runs: number;
  /** Events up to here in the log are in runs. */
  readonly sealed: Positions;
  /** Retention has dropped the events before this instant. */
  readonly droppedBeforeMs?: number;
}

/** A replacement or erasure that has begun. It is under way for as long as its activity is. */
export interface Replacement {
  readonly activity: string;
  readonly dataset: string;
  readonly range: TickRange;
  readonly hasFilter: boolean;
  /** It removes events from runs that date from this generation or before, and from the log up to `logged`. */
  readonly asOf: number;
  readonly logged: Positions;
}

export interface Root {
  /** Counts the edits, each of which has a record in the journal. */
  readonly generation: number;
  /** Counts those that changed runs. */
  readonly changes: number;
  /** Counts the changes to definitions. */
  readonly revision: number;
  readonly lanes: number;
  /** The generation of the latest erasure. Older ones must not be kept for cursors. */
  readonly erasedAt: number;
  readonly datasets: readonly DatasetRoot[];
  readonly replacements: readonly Replacement[];
}

export interface Lane {
  /** The lease that has it, or null if it is free. */
  readonly holder: string | null;
  /** Changes with every write, which shows that the holder is alive. */
  readonly beat: number;
  /** The holder renews it several times in this span. */
  readonly leaseMs: number;
  /** By the holder's clock. */
  readonly writtenMs: number;
  /** The oldest generation that the holder may still read. */
  readonly pinned: number;
  /** What the holder is busy with. */
  readonly activities: readonly string[];
  readonly logged: readonly (readonly [dataset: string, records: number])[];
}

export interface Stored<Value> {
  readonly value: Value;
  readonly record: Buffer;
}

export interface State {
  readonly root: Stored<Root>;
  readonly lanes: readonly Stored<Lane>[];
}

export const FIRST_ROOT: Root = {
  generation: 0,
  changes: 0,
  revision: 0,
  lanes: 1,
  erasedAt: 0,
  datasets: [],
  replacements: [],
};

export const FIRST_LANE: Lane = {
  holder: null,
  beat: 0,
  leaseMs: 0,
  writtenMs: 0,
  pinned: 0,
  activities: [],
  logged: [],
};

export function freed(lane: Lane): Lane {
  return { ...FIRST_LANE, beat: lane.beat + 1, logged: lane.logged };
}

export function datasetRootOf({ datasets }: Root, name: string): DatasetRoot {
  return datasets.find((dataset) => dataset.name === name) ?? { name, runs: 0, sealed: [] };
}

export function loggedIn({ logged }: Lane, dataset: string): number {
  return logged.find(([name]) => name === dataset)?.[1] ?? 0;
}

/** The lanes may be newer than the root. That is a true state too: they have only gained whole mutations. */
export async function readState(store: Store): Promise<State> {
  let root: Stored<Root> | undefined;
  const lanes: Stored<Lane>[] = [];
  for await (const [key, record] of store.scan(prefixRange(KEYS.state))) {
    const lane = decodeKey(key).at(-1);
    if (lane === null) root = { record, value: decodeRecord(record, 'the root record') };
    else if (lane === lanes.length) lanes.push({ record, value: decodeRecord(record, `the record of lane ${lane}`) });
  }
  if (!root) throw corrupted('its root record is missing');
  if (lanes.length < root.value.lanes) throw corrupted(`the record of lane ${lanes.length} is missing`);
  return { root, lanes };
}
