// Picks the committed messages out of a partition's part of a fetch response. A broker sends aborted transactions too,
// with a list of them, and leaves it to the consumer to drop them.
import type { RecordBatchEntry } from 'kafkajs';

const ABORT_MARKER = 0;

export interface FetchedPartition {
  readonly partition: number;
  /** Where the first open transaction begins, or else the partition's end. */
  readonly lastStableOffset: string;
  readonly abortedTransactions?: readonly { readonly producerId: string; readonly firstOffset: string }[];
  readonly messages: readonly (Pick<RecordBatchEntry, 'offset' | 'key' | 'value'> & {
    readonly isControlRecord?: boolean;
    readonly batchContext?: { readonly producerId: string; readonly inTransaction: boolean };
  })[];
}

export interface Message {
  readonly offset: number;
  readonly value: Buffer | null;
}

export interface Committed {
  readonly messages: readonly Message[];
  /** The offset to fetch next. It also passes aborted messages and transaction markers. */
  readonly next: number;
}

/** A response holds whole batches, so it may begin before `from`. */
export function committedFrom(from: number, fetched: FetchedPartition): Committed {
  const latestFirst = [...(fetched.abortedTransactions ?? [])].sort((a, b) => +b.firstOffset - +a.firstOffset);
  const abortedProducers = new Set<string>();
  const messages: Message[] = [];
  let next = from;
  for (const { offset: digits, key, value, isControlRecord, batchContext: batch } of fetched.messages) {
    const offset = Number(digits);
    for (let last = latestFirst.at(-1); last && +last.firstOffset <= offset; last = latestFirst.at(-1)) {
      abortedProducers.add(last.producerId);
      latestFirst.pop();
    }
    // A marker's key is a version and a type, of two bytes each.
    if (batch && isControlRecord && key?.readInt16BE(2) === ABORT_MARKER) abortedProducers.delete(batch.producerId);
    if (offset < from) continue;
    const isAborted = batch?.inTransaction && abortedProducers.has(batch.producerId);
    if (!isControlRecord && !isAborted) messages.push({ offset, value });
    next = offset + 1;
  }
  return { messages, next };
}
