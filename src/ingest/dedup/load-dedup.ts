// Leaves the duplicate events out of a load. Building its runs takes a while, and other writers do not wait for that,
// so the ids that they stored meanwhile are looked up in the new runs just before the commit.
import { readBlocks } from '../../catalog/blocks/run-reader.js';
import { ReadSet, ReadSetConflict } from '../../catalog/coordination/read-set.js';
import { holdsIdsAfter } from '../../catalog/dedup/id-lookup.js';
import type { Edit, NewRun } from '../../catalog/version/edit.js';
import { keepInHead } from '../../catalog/wal/head.js';
import { isWithin } from '../../catalog/wal/positions.js';
import { concatStrings } from '../../columnar/byte-strings.js';
import { decodeEventBlock } from '../../columnar/encoding/table.js';
import { hashIds } from '../../columnar/id-table.js';
import { keptOf } from '../../columnar/kept-events.js';
import type { KeptEvents } from '../../columnar/rows.js';
import { invariant, TallyError } from '../../util/errors.js';
import { sumRows } from '../../util/lists.js';
import type { BuildContext } from '../build/build-context.js';
import { spillRuns } from '../build/rebuild.js';
import { groupSpills } from '../build/spill.js';
import type { Batch } from '../build/tasks/gather.js';
import type { EventIds, IdVersion } from './event-ids.js';

/** How many ids a task holds at once. */
const TASK_IDS = 400_000;
const EVENT_BLOCKS_AT_ONCE = 16;
const BUILDS_MAX = 3;

type LoadEdit = Omit<Edit, 'dataset' | 'add'>;

/** For each group, marks with 1 the rows whose id an earlier row has. */
async function markRepeats(context: BuildContext, groups: readonly Batch[][]): Promise<Uint8Array[]> {
  const rows = sumRows(groups.flat());
  const shares = Math.ceil(rows / TASK_IDS);
  const shuffled = await context.map(groups, (batches) => context.run('shuffleIds', { batches, shares }, rows));
  const marks = groups.map((batches) => new Uint8Array(sumRows(batches)));
  await context.map(Array(shares).keys(), async (share) => {
    const repeats = await context.run('findRepeats', { parts: shuffled.map((parts) => parts[share]) }, rows);
    for (const [group, repeated] of repeats.entries()) for (const row of repeated) marks[group][row] = 1;
  });
  await context.discard(shuffled.flat());
  return marks;
}

function withDrops(batch: Batch, drops: Uint8Array): Batch {
  let dropped = 0;
  for (let row = 0; row < drops.length; row++) dropped += drops[row];
  // A row with an id is one event.
  return dropped === 0 ? batch : { ...batch, drops, rows: batch.rows - dropped, events: batch.events - dropped };
}

export class LoadDedup {
  readonly #context: BuildContext;
  readonly #ids: EventIds;
  /** The newest version whose ids are known not to be among the load's. */
  #checked: IdVersion | undefined;

  constructor(context: BuildContext, ids: EventIds) {
    this.#context = context;
    this.#ids = ids;
  }

  /** The batches without their duplicates, in the same files. Of several events with one id, the first stays. */
  async dropDuplicates(batches: readonly Batch[]): Promise<Batch[]> {
    const context = this.#context;
    invariant(!batches.some(({ drops }) => drops), 'a batch is deduplicated once');
    const groups = groupSpills(batches, TASK_IDS);
    const marks = await markRepeats(context, groups);
    await this.#ids.reading(undefined, async (version) => {
      this.#checked = version;
      for (const [number, group] of this.#ids.remembersAny(version) ? groups.entries() : []) {
        const ids = hashIds(await context.run('readIds', { batches: group }, sumRows(batches)));
        const found = await this.#ids.find(version, ids);
        for (let row = 0; row < found.length; row++) marks[number][row] |= found[row];
      }
    });
    return groups.flatMap((group, number) => {
      let end = 0;
      return group.map((batch) => {
        end += batch.rows;
        return withDrops(batch, marks[number].slice(end - batch.rows, end));
      });
    });
  }

  /** Builds and commits the events of `batches` that are no duplicates. The edit's records must rewrite the fence. */
  async publish(
    batches: readonly Batch[],
    build: (batches: Batch[]) => Promise<NewRun[]>,
    edit: LoadEdit,
  ): Promise<NewRun[]> {
    const context = this.#context;
    let pending = batches;
    for (let builds = 1; ; builds++) {
      const runs = await build(await this.dropDuplicates(pending));
      // Most of the catching up happens before the mutex is taken, since mutations wait for that.
      const isClear = await this.#catchUp(runs);
      if (isClear && (await this.#ids.mutex(() => this.#commit(runs, edit)))) return runs;
      if (builds === BUILDS_MAX) {
        throw new TallyError(
          'CONFLICT',
          "Other writers kept storing this load's event ids while it was being built. Try again: nothing counts twice.",
        );
      }
      pending = (await spillRuns(context, runs, context.dataset)).map(({ batch }) => batch);
      await context.deleteBlocks(runs);
    }
  }

  /** False, and nothing is stored, if another writer has stored one of the ids. */
  async #commit(runs: readonly NewRun[], edit: LoadEdit): Promise<boolean> {
    const { store } = this.#context.services.catalog;
    for (let losses = 0; ; losses++) {
      const fence = new ReadSet(store);
      try {
        return await this.#ids.fence.attempt(losses, async () => {
          if (!(await this.#catchUp(runs, fence))) return false;
          await this.#context.commit({ ...edit, add: runs, expect: fence.expectations });
          return true;
        });
      } catch (error) {
        // Only the fence is worth another attempt. Any other conflict is over a key or a file.
        if (!(error instanceof ReadSetConflict) || (await edit.readSet?.isCurrent()) === false) throw error;
      }
    }
  }

  /** False if one of the runs' ids has been stored since the last check. */
  #catchUp(runs: readonly NewRun[], fence?: ReadSet): Promise<boolean> {
    return this.#ids.reading(fence, async (version) => {
      for await (const events of runs.length > 0 ? this.#storedSince(this.#checked as IdVersion, version) : []) {
        const found = await this.#ids.findIn({ runs, head: [] }, hashIds(concatStrings(events.map(({ ids }) => ids))));
        const arrivals = events.flatMap((some) => [...some.arrivals]);
        const { forgottenThroughMs } = this.#ids;
        if (found.some((isFound, row) => isFound === 1 && arrivals[row] > forgottenThroughMs)) return false;
      }
      this.#checked = version;
      return true;
    });
  }

  /** Yields at least the events whose ids were stored between the two versions. */
  async *#storedSince(before: IdVersion, { runs, head }: IdVersion): AsyncGenerator<KeptEvents[]> {
    const { store } = this.#context.services.catalog;
    for (const { rows } of keepInHead(head, (recordId) => !isWithin(recordId, before.logged))) yield [keptOf(rows)];
    for (const run of runs.withRetired) {
      if (run.idsAsOf <= before.generation || !holdsIdsAfter(run, this.#ids.forgottenThroughMs)) continue;
      for (const list of run.segments.flatMap(({ eventBlocks }) => eventBlocks ?? []))
        for await (const blocks of readBlocks(store, run.id, list, { blocksAtOnce: EVENT_BLOCKS_AT_ONCE }))
          yield blocks.map((block) => decodeEventBlock(block, `an event block of run ${run.id}`));
    }
  }
}
