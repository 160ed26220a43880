// Stores fetched messages. One commit holds their events, their rejects and their partitions' next offsets, and applies
// only if the stored offsets are still those that the fetch began at. So nothing counts twice, whoever else consumes.
import type { Committed } from '../../sources/kafka/committed.js';
import { readMessages } from '../../sources/kafka/read-messages.js';
import { TallyError } from '../../util/errors.js';
import { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { Events } from '../live/event-input.js';
import type { Checkpoint, IngestResult } from '../live/live-writer.js';
import type { Offsets, PartitionRecord, Reject } from './offsets.js';

const REJECT_TEXT_BYTES_MAX = 16_384;

/** What one partition has brought. */
export interface Advance extends Committed {
  readonly partition: number;
  /** Why the offsets from this one up to `next` cannot be read. */
  readonly gap?: Pick<Reject, 'offset' | 'reason'>;
}

/** Another server has stored these messages, or an earlier commit whose outcome was unknown has. */
export class OffsetsMoved extends TallyError {
  constructor() {
    super('CONFLICT', 'The stored offsets have moved. Reading goes on from there.');
  }
}

export interface Progress {
  readonly offsets: Offsets;
  readonly clusterId: string | null;
  /** What the store is known to have, by partition. It is updated after each commit. */
  readonly records: Map<number, PartitionRecord | undefined>;
}

export async function eventsOf(writer: DatasetWriter, advances: readonly Advance[]): Promise<Events> {
  const messages = advances.flatMap((advance) => advance.messages);
  const { rows, ...read } = await new TimeSlicer().run(readMessages(writer.dataset, messages, writer.services.limits));
  return { ...read, pieces: [rows], keyName: undefined, digest: '' };
}

function rejectsOf(advances: readonly Advance[], rejected: Events['rejected']): Reject[][] {
  const atMs = Date.now();
  let [first, at] = [0, 0];
  return advances.map(({ partition, messages, gap }) => {
    const rejects: Reject[] = gap ? [{ ...gap, partition, atMs, text: null }] : [];
    for (; rejected[at]?.index < first + messages.length; at++) {
      const { offset, value } = messages[rejected[at].index - first];
      // A message has no position in a mutation.
      const reason = rejected[at].message.replace(/^events\[\d+\]\./, '');
      rejects.push({
        partition,
        offset,
        atMs,
        reason,
        text: value?.toString('utf8', 0, REJECT_TEXT_BYTES_MAX) ?? null,
      });
    }
    first += messages.length;
    return rejects;
  });
}

export async function storeMessages(
  writer: DatasetWriter,
  { offsets, clusterId, records }: Progress,
  advances: readonly Advance[],
  events: Events,
): Promise<IngestResult & { rejects: Reject[] }> {
  const partitions = advances.map(({ partition }) => partition);
  const before = partitions.map((partition) => records.get(partition));
  let rejects: Reject[][] = [];
  const recordAt = (at: number): PartitionRecord => ({
    clusterId,
    next: advances[at].next,
    rejected: (before[at]?.rejected ?? 0) + rejects[at].length,
  });
  const checkpoint: Checkpoint = {
    async check(readSet) {
      const stored = await offsets.read(partitions, readSet);
      if (stored.some((record, at) => record?.next !== before[at]?.next)) throw new OffsetsMoved();
    },
    entries(rejected) {
      rejects = rejectsOf(advances, rejected);
      return partitions.flatMap((partition, at) => offsets.entries(partition, recordAt(at), rejects[at]));
    },
  };
  const result = await writer.appendWith(checkpoint, events);
  for (const [at, partition] of partitions.entries()) records.set(partition, recordAt(at));
  return { ...result, rejects: rejects.flat() };
}
