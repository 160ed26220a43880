// Finds which event ids the store holds: in the hash tables of live batches, and in each run's id index. A match in an
// index is confirmed against the id itself, so the answer is exact.
import { setImmediate } from 'node:timers/promises';
import { bucketOfHash, fingerprintOf, IdPage, PAGE_BUCKETS } from '../../columnar/encoding/id-index.js';
import { decodeEventBlock } from '../../columnar/encoding/table.js';
import { areSameId, hasId } from '../../columnar/id-column.js';
import { type HashedIds, hashIds } from '../../columnar/id-table.js';
import { keptOf } from '../../columnar/kept-events.js';
import { corrupted } from '../../util/errors.js';
import { allReady } from '../../util/promise-or-value.js';
import type { BlockCache } from '../blocks/block-cache.js';
import type { BlockList, IdIndex, Run } from '../version/run.js';
import type { LiveBatch } from '../wal/head.js';

/** Other requests get a turn after this many ids. */
const IDS_AT_ONCE = 16_384;
/** Bounds the memory that a lookup holds beyond the cache. */
const BLOCKS_AT_ONCE = 64;

export interface IdHolders {
  readonly runs: readonly Pick<Run, 'id' | 'idIndex' | 'segments'>[];
  readonly head: readonly LiveBatch[];
}

interface EventIds {
  readonly ids: HashedIds;
  readonly arrivals: Float64Array;
  readonly memoryBytes: number;
}

const parseIdPage = (bytes: Buffer, _number: number, subject: string): IdPage => new IdPage(bytes, subject);

function parseEventBlock(bytes: Buffer, _number: number, subject: string): EventIds {
  const { ids, arrivals } = decodeEventBlock(bytes, subject);
  return { ids: hashIds(ids), arrivals, memoryBytes: ids.bytes.length + 20 * arrivals.length + 1000 };
}

function locateEventBlock({ id, segments }: IdHolders['runs'][number], block: number): [BlockList, number] {
  for (const { eventBlocks } of segments) {
    if (eventBlocks && block < eventBlocks.length) return [eventBlocks, block];
    block -= eventBlocks?.length ?? 0;
  }
  throw corrupted(`the id index of run ${id} names a block that the run lacks`);
}

/** The rows in [start, end) that have an id, in the order of their buckets, which is the same in every index. */
function sortByBucket(ids: HashedIds, start: number, end: number): Uint32Array {
  const keys = new Float64Array(end - start);
  let length = 0;
  for (let row = start; row < end; row++)
    if (hasId(ids, row)) keys[length++] = ids.high[row] * IDS_AT_ONCE + row - start;
  keys.subarray(0, length).sort();
  const rows = new Uint32Array(length);
  for (let index = 0; index < length; index++) rows[index] = start + (keys[index] % IDS_AT_ONCE);
  return rows;
}

class Lookup {
  readonly found: Uint8Array;
  readonly #cache: BlockCache;
  readonly #ids: HashedIds;
  readonly #afterMs: number;

  constructor(cache: BlockCache, ids: HashedIds, afterMs: number) {
    this.found = new Uint8Array(ids.low.length);
    this.#cache = cache;
    this.#ids = ids;
    this.#afterMs = afterMs;
  }

  inBatch(batch: LiveBatch, rows: Uint32Array): void {
    const { idTable } = batch;
    const { arrivals } = keptOf(batch.rows);
    const { low } = this.#ids;
    for (let index = 0; index < rows.length; index++) {
      if (!idTable.mayHave(low[rows[index]])) continue;
      const match = idTable.lastRowOf(this.#ids, rows[index]);
      if (match >= 0 && arrivals[match] > this.#afterMs) this.found[rows[index]] = 1;
    }
  }

  async inRun(run: IdHolders['runs'][number], idIndex: IdIndex, rows: Uint32Array): Promise<void> {
    const candidates = [...(await this.#findCandidates(run.id, idIndex, rows))];
    for (let start = 0; start < candidates.length; start += BLOCKS_AT_ONCE) {
      const some = candidates.slice(start, start + BLOCKS_AT_ONCE);
      const blocks = await allReady(
        some.map(([block]) => {
          const [list, number] = locateEventBlock(run, block);
          return this.#cache.get(this.#cache.list(run.id, list, parseEventBlock), number);
        }),
      );
      for (const [index, [, suspects]] of some.entries()) for (const row of suspects) this.#confirm(row, blocks[index]);
    }
  }

  /** For each event block, the rows whose id it may hold. */
  async #findCandidates(runId: string, idIndex: IdIndex, rows: Uint32Array): Promise<Map<number, number[]>> {
    const { high, low } = this.#ids;
    const list = this.#cache.list(runId, idIndex, parseIdPage);
    const candidates = new Map<number, number[]>();
    const onMatch = (row: number, block: number): void => {
      if (!candidates.get(block)?.push(row)) candidates.set(block, [row]);
    };
    const pageOf = (index: number): number =>
      Math.floor(bucketOfHash(high[rows[index]], idIndex.buckets) / PAGE_BUCKETS);
    for (let start = 0; start < rows.length; ) {
      const numbers: number[] = [];
      const ends: number[] = [];
      for (let end = start; end < rows.length && numbers.length < BLOCKS_AT_ONCE; ends.push(end)) {
        const number = pageOf(end);
        numbers.push(number);
        while (end < rows.length && pageOf(end) === number) end++;
      }
      const pages = await allReady(numbers.map((number) => this.#cache.get(list, number)));
      for (const [position, page] of pages.entries()) {
        for (const end = ends[position]; start < end; start++) {
          const row = rows[start];
          page.find(bucketOfHash(high[row], idIndex.buckets), fingerprintOf(low[row]), row, onMatch);
        }
      }
    }
    return candidates;
  }

  #confirm(row: number, { ids, arrivals }: EventIds): void {
    const hash = this.#ids.low[row];
    for (let at = ids.low.indexOf(hash); at >= 0 && this.found[row] === 0; at = ids.low.indexOf(hash, at + 1))
      if (arrivals[at] > this.#afterMs && areSameId(ids, at, this.#ids, row)) this.found[row] = 1;
  }
}

export function holdsIdsAfter({ idIndex }: Pick<Run, 'idIndex'>, afterMs: number): boolean {
  return idIndex !== undefined && idIndex.lastArrivalMs > afterMs;
}

/** Marks with 1 each id that arrived after `afterMs`. A version with the runs must be retained meanwhile. */
export async function findIds(
  cache: BlockCache,
  { runs, head }: IdHolders,
  ids: HashedIds,
  afterMs: number,
): Promise<Uint8Array> {
  const lookup = new Lookup(cache, ids, afterMs);
  const recentRuns = runs.filter((run) => holdsIdsAfter(run, afterMs));
  for (let start = 0; start < ids.low.length; start += IDS_AT_ONCE) {
    if (start > 0) await setImmediate();
    const rows = sortByBucket(ids, start, Math.min(start + IDS_AT_ONCE, ids.low.length));
    for (const batch of head) lookup.inBatch(batch, rows);
    for (const run of recentRuns) await lookup.inRun(run, run.idIndex as IdIndex, rows);
  }
  return lookup.found;
}
