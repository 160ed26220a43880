// Finds the events that a removal takes from each run, and makes what takes that run's place.
import { KeptBlock, type PlacedRows } from '../../catalog/blocks/kept-blocks.js';
import { firstOpenTick } from '../../catalog/closed-period.js';
import { holdsIdsAfter } from '../../catalog/dedup/id-lookup.js';
import type { Removal } from '../../catalog/dedup/removals.js';
import type { NewRun } from '../../catalog/version/edit.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import { hasRemovedEvents, type Run } from '../../catalog/version/run.js';
import { mayRemoveFrom, type Replacement } from '../../catalog/version/state.js';
import type { LiveBatch } from '../../catalog/wal/head.js';
import type { Scope } from '../../columnar/row-filter.js';
import { hasEventConditions, withoutEventConditions } from '../../model/filter/event-conditions.js';
import { restrictTo } from '../../model/filter/filter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { namesOf } from '../../model/schema/layout.js';
import type { Entry } from '../../store/store.js';
import { invariant } from '../../util/errors.js';
import { sumEvents } from '../../util/lists.js';
import { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { BuildContext } from '../build/build-context.js';
import { rebuildRuns } from '../build/rebuild.js';
import type { IdFate } from '../dedup/retired-ids.js';
import { scopeOfLevels, withoutLevels } from '../gauges/level-runs.js';
import type { ScopeReader } from '../scope-reader.js';
import type { IngestServices } from '../services.js';
import { patchRun } from './patch.js';
import { addTombstone } from './tombstone.js';

/** Removing more of a run than this rewrites it, which then costs about as much as the change itself. */
const TOMBSTONE_SHARE_MAX = 0.5;
/** Patched blocks go in one commit, which these keep to a few megabytes. */
const PATCHED_BLOCKS_MAX = 64;
const PATCHED_ROWS_MAX = 1024;

const ID_FATES: Partial<Record<Replacement['kind'], IdFate>> = { void: 'voided', undo: 'freed' };

/** Picks kept events one by one, where no filter could. */
export interface RowFinder {
  isInHead(head: readonly LiveBatch[]): Promise<boolean>;
  /** The runs all keep events. Those without a match are left out. */
  rowsIn(runs: readonly Run[]): Promise<Map<Run, PlacedRows[]>>;
}

/** What a removal takes from one run. */
export interface Taking {
  readonly run: Run;
  readonly events: number;
  /** No later than the time of the first of them, and exactly that if it may be in a closed period. */
  readonly firstTick: number;
  /** Set if they were picked one by one. */
  readonly picked?: { readonly places: readonly PlacedRows[]; readonly lastTick: number };
}

/** What takes a run's place. */
export interface Remainder {
  readonly runs: readonly NewRun[];
  readonly removals: readonly Removal[];
  /** Covers the events that are gone. */
  readonly scopes: readonly Scope[];
  readonly blocks?: readonly Entry[];
}

export interface RemoverParts {
  readonly services: IngestServices;
  readonly dataset: Dataset;
  readonly reader: ScopeReader;
}

export class Remover {
  readonly #parts: RemoverParts;
  readonly #replacement: Replacement;
  readonly #scope: Scope;
  /** The scope for rows that have no ids, and no single values. */
  readonly #scopeOfDimensions: Scope;
  readonly #finder: RowFinder | undefined;
  readonly #isPickedOnly: boolean;
  readonly #idFate: IdFate;
  #patchedBlocks = 0;

  /** Without a `finder`, it takes all the scope's events. */
  constructor(parts: RemoverParts, replacement: Replacement, scope: Scope, finder?: RowFinder) {
    const { dataset, reader } = parts;
    this.#parts = parts;
    this.#replacement = replacement;
    this.#scope = scope;
    this.#scopeOfDimensions = { ...scope, filter: restrictTo(scope.filter, namesOf(dataset.dimensions)) };
    this.#isPickedOnly = finder !== undefined;
    this.#idFate = ID_FATES[replacement.kind] ?? (finder ? 'amended' : 'used');
    this.#finder = finder;
    if (!finder && hasEventConditions(scope.filter))
      this.#finder = {
        isInHead: (head) => reader.isInHead(scope, head),
        rowsIn: (runs) => reader.findRows(dataset, scope, runs),
      };
  }

  /** Whether it picks events one by one, and so usually touches few of the runs in its range. */
  get picks(): boolean {
    return this.#finder !== undefined;
  }

  /** False only if it takes nothing from the head, which then need not be flushed first. */
  async mayTakeFrom(head: readonly LiveBatch[]): Promise<boolean> {
    return this.#finder ? this.#finder.isInHead(head) : true;
  }

  /** What is being erased may also lie among the events that were removed from a run earlier, or be named by a tombstone. */
  concerns(run: Run): boolean {
    return mayRemoveFrom(this.#replacement, run) || (this.#replacement.kind === 'erase' && hasRemovedEvents(run));
  }

  /** One for each run that must change. Their version must be retained. */
  async find(runs: readonly Run[]): Promise<Taking[]> {
    const inRange = runs.filter((run) => mayRemoveFrom(this.#replacement, run));
    const placesOf = await this.#finder?.rowsIn(inRange.filter(({ layout }) => layout.keepsEvents));
    const takings: Taking[] = [];
    for (const run of runs.filter((each) => this.concerns(each))) {
      const places = placesOf?.get(run);
      const isFiltered =
        mayRemoveFrom(this.#replacement, run) && !this.#isPickedOnly && !(placesOf && run.layout.keepsEvents);
      const taking = places ? await this.#picked(run, places) : isFiltered ? await this.#filtered(run) : undefined;
      if (taking) takings.push(taking);
      else if (this.#replacement.kind === 'erase' && hasRemovedEvents(run))
        takings.push({ run, events: 0, firstTick: Infinity });
    }
    return takings;
  }

  /** With `isOfSnapshot`, the removed events' ids are not kept, since only the current version deduplicates. */
  async remainderOf(context: BuildContext, taking: Taking, isOfSnapshot = false): Promise<Remainder> {
    const { run, events } = taking;
    if (run.levelsOf !== undefined) {
      const scope = scopeOfLevels(this.#scope, run);
      return { runs: await withoutLevels(context, run, scope), removals: [], scopes: [scope] };
    }
    const remainder = (await this.#withoutRewriting(taking)) ?? (await this.#rewrite(context, taking, isOfSnapshot));
    const left = sumEvents(remainder.runs.filter(({ isRetired }) => !isRetired));
    invariant(left === run.events - events, 'a removal takes exactly what it counted');
    return remainder;
  }

  async #filtered(run: Run): Promise<Taking | undefined> {
    const { services, dataset, reader } = this.#parts;
    const holdsLevels = run.levelsOf !== undefined;
    const scope = holdsLevels ? scopeOfLevels(this.#scope, run) : this.#scopeOfDimensions;
    const matches = await reader.count(dataset, scope, run);
    if (matches === 0) return undefined;
    // A kept level counts as the event that set it. Retention only carries it forward.
    const events = holdsLevels && this.#replacement.kind === 'expire' ? 0 : matches;
    const bound = Math.max(scope.range.from, run.firstTick);
    const mayBeClosed = bound < firstOpenTick(dataset, datasetVersionOf(services.catalog.current, dataset.name));
    return { run, events, firstTick: mayBeClosed ? await reader.firstTickOf(dataset, scope, run) : bound };
  }

  async #picked(run: Run, places: readonly PlacedRows[]): Promise<Taking> {
    const timeSlicer = new TimeSlicer();
    let [events, firstTick, lastTick] = [0, Infinity, -Infinity];
    for (const { rows, ...place } of places) {
      if (timeSlicer.shouldYield) await timeSlicer.yield();
      const { block } = await KeptBlock.open(this.#parts.services.cache, run, place);
      for (const row of rows) events += block.countIn(row, row + 1);
      firstTick = Math.min(firstTick, block.ticks.at(rows[0]));
      lastTick = Math.max(lastTick, block.ticks.at(rows[rows.length - 1]));
    }
    return { run, events, firstTick, picked: { places, lastTick } };
  }

  /** Erasure and retention must free the disk, so they leave no tombstone and no patch. */
  async #withoutRewriting({ run, events, firstTick, picked }: Taking): Promise<Remainder | undefined> {
    const { services, dataset, reader } = this.#parts;
    const { kind } = this.#replacement;
    const scope = this.#scopeOfDimensions;
    const hasIds = dataset.eventId !== undefined && holdsIdsAfter(run, Date.now() - dataset.eventId.windowMs);
    // With a filter, the run is read even if no row survives, to record which values were removed.
    if (events === run.events && !picked && scope.filter === true && !hasIds)
      return { runs: [], removals: [], scopes: [scope] };
    if (kind === 'erase' || kind === 'expire' || events > TOMBSTONE_SHARE_MAX * run.events) return undefined;
    if (!picked) {
      const revised = await addTombstone(reader, dataset, run, { ...scope, isVoid: kind === 'void' || undefined });
      return revised && { runs: [revised.revision], removals: revised.removals, scopes: [scope] };
    }
    const { places, lastTick } = picked;
    const rows = places.reduce((sum, place) => sum + place.rows.length, 0);
    if (this.#patchedBlocks + places.length > PATCHED_BLOCKS_MAX || rows > PATCHED_ROWS_MAX) return undefined;
    const patch = await patchRun({ cache: services.cache, reader, dataset }, run, places, this.#idFate);
    this.#patchedBlocks += places.length;
    return (
      patch && {
        runs: [patch.revision],
        removals: [{ from: firstTick, to: lastTick + 1 }],
        scopes: patch.scopes,
        blocks: patch.blocks,
      }
    );
  }

  async #rewrite(
    context: BuildContext,
    { run, events, firstTick, picked }: Taking,
    isOfSnapshot: boolean,
  ): Promise<Remainder> {
    const fate = this.#idFate;
    const scope = this.#scopeOfDimensions;
    const except = picked ? { places: picked.places, fate } : events > 0 ? { scope, fate } : undefined;
    const { rebuilt, retired, removals } = await rebuildRuns(context, [run], except, { retiresIds: !isOfSnapshot });
    const runs = [...rebuilt, ...retired];
    if (!picked) return { runs, removals, scopes: events > 0 ? [scope] : [] };
    const range = { from: firstTick, to: picked.lastTick + 1 };
    return { runs, removals: [range], scopes: [{ filter: withoutEventConditions(this.#scope.filter), range }] };
  }
}
