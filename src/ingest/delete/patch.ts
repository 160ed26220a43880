// Takes a few kept events out of a run by writing anew, in each index, just the blocks that held them. Unlike a
// tombstone, a patch leaves queries nothing to do: every total, least and greatest value is right in the blocks.
import type { BlockCache } from '../../catalog/blocks/block-cache.js';
import { KeptBlock, type PlacedRows } from '../../catalog/blocks/kept-blocks.js';
import { openTable } from '../../catalog/blocks/open-table.js';
import { withPatches } from '../../catalog/blocks/patches.js';
import { blockKey, nextRevisionId, revisionOf } from '../../catalog/keys.js';
import {
  type BlockList,
  fullIndexOf,
  type Index,
  type Run,
  type Segment,
  withSegments,
} from '../../catalog/version/run.js';
import type { Block } from '../../columnar/encoding/block.js';
import { encodeEventBlock } from '../../columnar/encoding/table.js';
import type { Scope } from '../../columnar/row-filter.js';
import { allOf, within } from '../../model/filter/filter.js';
import { setOf } from '../../model/filter/value-set.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { namesOf, narrowLayout } from '../../model/schema/layout.js';
import { ALL_TIME } from '../../model/time/time.js';
import { encodeKey } from '../../model/values/key-codec.js';
import { compareTuples, type Value } from '../../model/values/values.js';
import type { Entry } from '../../store/store.js';
import { invariant } from '../../util/errors.js';
import { groupBy } from '../../util/lists.js';
import { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import { type IdFate, withFormerIds } from '../dedup/retired-ids.js';
import type { ScopeReader } from '../scope-reader.js';
import { addSummaries, type RowSummary, subtractSummary, summaryAt } from './row-summary.js';
import { TablePatch } from './table-patch.js';

export interface Patch {
  readonly revision: Run;
  /** Its new blocks. They go in the commit that adds the revision, so none is ever left without one. */
  readonly blocks: readonly Entry[];
  /** One for each event. */
  readonly scopes: readonly Scope[];
}

export interface PatchParts {
  readonly cache: BlockCache;
  readonly reader: ScopeReader;
  readonly dataset: Dataset;
}

interface RemovedRow {
  readonly segment: number;
  readonly tick: number;
  /** In the order of the run's dimensions. */
  readonly values: readonly Value[];
  readonly summary: RowSummary;
}

class Patcher {
  readonly #parts: PatchParts;
  readonly #run: Run;
  readonly #places: readonly PlacedRows[];
  readonly #names: readonly string[];
  readonly #id: string;
  readonly #blocks: Entry[] = [];
  readonly #timeSlicer = new TimeSlicer();

  constructor(parts: PatchParts, run: Run, places: readonly PlacedRows[]) {
    this.#parts = parts;
    this.#run = run;
    this.#places = places;
    this.#names = namesOf(run.layout.dimensions);
    this.#id = nextRevisionId(run.id);
  }

  async patch(fate: IdFate): Promise<Patch | undefined> {
    const run = this.#run;
    const segments = [...run.segments];
    const removed: RemovedRow[] = [];
    for (const { segment, number, rows } of this.#places) {
      const kept = await KeptBlock.open(this.#parts.cache, run, { segment, number });
      for (const row of rows)
        removed.push({
          segment,
          tick: kept.block.ticks.at(row),
          values: await kept.valuesAt(row, this.#names),
          summary: summaryAt(kept.block, row),
        });
      const eventBlock = encodeEventBlock(withFormerIds(kept.events, rows, fate));
      const eventBlocks = this.#write(segments[segment].eventBlocks as BlockList, new Map([[number - 1, eventBlock]]));
      segments[segment] = { ...segments[segment], eventBlocks };
    }
    for (const own of groupBy(removed, ({ segment }) => segment)) {
      const shrunk = await this.#shrink(segments[own[0].segment], own);
      if (!shrunk) return undefined;
      segments[own[0].segment] = shrunk;
    }
    const indexes: Index[] = [];
    for (const index of run.indexes) {
      const patched = await this.#patchIndex(index, removed);
      if (!patched) return undefined;
      indexes.push(patched);
    }
    const scopes = removed.map(({ tick, values }) => this.#scopeOf(this.#names, values, tick, 1));
    return { revision: withSegments({ ...run, id: this.#id, indexes }, segments), blocks: this.#blocks, scopes };
  }

  /** Undefined if it would have no events left. */
  async #shrink(segment: Segment, removed: readonly RemovedRow[]): Promise<Segment | undefined> {
    const events = removed.reduce((left, { summary }) => left - summary.events, segment.events);
    if (events === 0) return undefined;
    let { firstTick, lastTick } = segment;
    if (removed.some(({ tick }) => tick === firstTick || tick === lastTick)) {
      [firstTick, lastTick] = [Infinity, -Infinity];
      await this.#forEachRemaining(
        this.#run,
        { filter: true, range: ALL_TIME },
        removed[0].segment,
        ({ ticks }, row) => {
          firstTick = Math.min(firstTick, ticks.at(row));
          lastTick = Math.max(lastTick, ticks.at(row));
        },
      );
    }
    return { ...segment, events, rows: segment.rows - removed.length, firstTick, lastTick };
  }

  async #patchIndex(index: Index, removed: readonly RemovedRow[]): Promise<Index | undefined> {
    const patches = new Map<number, TablePatch>();
    const patchOf = (position: number): TablePatch => {
      const patch = patches.get(position) ?? new TablePatch(this.#parts.cache, this.#run, index, position);
      patches.set(position, patch);
      return patch;
    };
    if (index === fullIndexOf(this.#run)) {
      for (const { segment, number, rows } of this.#places)
        for (const row of rows) patchOf(segment).set(number, row, null);
    } else {
      const keyed = removed.map((row) => ({ row, ...this.#keyIn(index, row) }));
      for (const sharing of groupBy(keyed, ({ position, values, time }) =>
        encodeKey([position, time, ...values]).toString('latin1'),
      )) {
        const rows = sharing.map(({ row }) => row);
        if (!(await this.#takeOut(index, patchOf(sharing[0].position), sharing[0], rows))) return undefined;
      }
    }
    const tables = [...index.tables];
    let { rows } = index;
    for (const [position, patch] of patches) {
      if (this.#timeSlicer.shouldYield) await this.#timeSlicer.yield();
      const blocks = await patch.encode();
      if (!blocks) return undefined;
      tables[position] = this.#write(tables[position], blocks);
      rows -= patch.droppedRows;
    }
    return { ...index, rows, tables };
  }

  /** The table in which an index has an event, and the key of its row there. */
  #keyIn(
    { on, carries, stepTicks, isPerSegment, tables }: Index,
    row: RemovedRow,
  ): { position: number; values: Value[]; time: number } {
    const values = [...on, ...carries].map((name) => row.values[this.#names.indexOf(name)]);
    const time = Math.floor(row.tick / stepTicks);
    const position = isPerSegment
      ? row.segment
      : tables.findIndex(({ upper }) => !upper || compareTuples([...values, time], upper) < 0);
    return { position, values, time };
  }

  /** Takes events out of the one row that has them all. False if the table has several such rows. */
  async #takeOut(
    index: Index,
    patch: TablePatch,
    { values, time }: { values: Value[]; time: number },
    removed: readonly RemovedRow[],
  ): Promise<boolean> {
    const { measures } = this.#run.layout;
    const [found, ...others] = await patch.find(values, time);
    invariant(found !== undefined, 'every index has every event');
    if (others.length > 0) return false;
    const before = summaryAt(found.block, found.row);
    const taken = removed.map(({ summary }) => summary).reduce((a, b) => addSummaries(a, b, measures));
    let after = taken.events === before.events ? null : subtractSummary(before, taken, measures);
    if (after === undefined) {
      const scope = this.#scopeOf([...index.on, ...index.carries], values, time, index.stepTicks);
      // The row still has the events that lie under tombstones, which may be outside the run's first and last tick.
      await this.#forEachRemaining(
        { ...this.#run, tombstones: [], firstTick: scope.range.from - 1, lastTick: scope.range.to },
        scope,
        index.isPerSegment ? removed[0].segment : undefined,
        (block, row) => {
          after = after ? addSummaries(after, summaryAt(block, row), measures) : summaryAt(block, row);
        },
      );
    }
    invariant((after?.events ?? 0) === before.events - taken.events, 'a row adds up to its events');
    patch.set(found.number, found.row, after ?? null);
    return true;
  }

  #scopeOf(names: readonly string[], values: readonly Value[], time: number, stepTicks: number): Scope {
    const { dimensions } = narrowLayout(this.#run.layout, names);
    const filter = allOf(dimensions.map(({ name, type }, position) => within(name, setOf([values[position]], type))));
    return { filter, range: { from: time * stepTicks, to: (time + 1) * stepTicks } };
  }

  /** Visits the scope's rows of the time order, other than those that are being taken out. */
  async #forEachRemaining(
    run: Run,
    scope: Scope,
    segment: number | undefined,
    visit: (block: Block, row: number) => void,
  ): Promise<void> {
    const { cache, reader, dataset } = this.#parts;
    for (const place of (await reader.findRows(dataset, scope, [run], segment)).get(run) ?? []) {
      if (this.#timeSlicer.shouldYield) await this.#timeSlicer.yield();
      const block = await cache.get(openTable(cache, run, fullIndexOf(run), place.segment).blocks, place.number);
      const gone = this.#places.find((other) => other.segment === place.segment && other.number === place.number)?.rows;
      for (const row of place.rows) if (!gone?.includes(row)) visit(block, row);
    }
  }

  #write<List extends BlockList>(list: List, blocks: ReadonlyMap<number, Buffer>): List {
    const revision = revisionOf(this.#id);
    for (const [number, bytes] of blocks) this.#blocks.push([blockKey(this.#id, list.id, number, revision), bytes]);
    return withPatches(list, blocks.keys(), revision);
  }
}

/** Undefined if the run must be rewritten instead, as when a block would be left empty. Its version must be retained. */
export function patchRun(
  parts: PatchParts,
  run: Run,
  places: readonly PlacedRows[],
  fate: IdFate,
): Promise<Patch | undefined> {
  // Its blocks are read with another scale than they are stored with.
  if (run.layout.measures.some(({ shift }) => shift)) return Promise.resolve(undefined);
  return new Patcher(parts, run, places).patch(fate);
}
