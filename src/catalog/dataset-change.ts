// Works out which events may differ between two versions of a dataset.
import type { Scope } from '../columnar/row-filter.js';
import type { Rows } from '../columnar/rows.js';
import { ALL_TIME } from '../model/time/time.js';
import type { KnownState } from './version/catalog-view.js';
import { type DatasetVersion, datasetVersionOf } from './version/manifest.js';
import { scopeOfRun } from './version/run.js';
import { isWithin, reaches } from './wal/positions.js';

/** The rows in [start, end). */
export interface RowRange {
  readonly rows: Rows;
  readonly start: number;
  readonly end: number;
}

/** Every event that was added or removed is in one of the two lists. A flush or a compaction leaves both empty. */
export interface ChangedEvents {
  readonly appended: readonly RowRange[];
  readonly scopes: readonly Scope[];
}

/** Lazy, so that a write pays nothing for it before it is answered. It reads nothing from the store. */
export type DatasetChange = () => ChangedEvents;

export const ALL_EVENTS: Scope = { filter: true, range: ALL_TIME };

function appendedRows(before: DatasetVersion, after: DatasetVersion): RowRange[] {
  const ranges: RowRange[] = [];
  for (const batch of after.head) {
    if (before.head.includes(batch)) continue;
    let end = 0;
    for (const record of batch.records) {
      const start = end;
      end += record.rows;
      if (!isWithin(record, before.logged)) ranges.push({ rows: batch.rows, start, end });
    }
  }
  return ranges;
}

/** Events that another process logged and flushed between two of our reads never reach our head, only new runs. */
function flushedUnseen(before: DatasetVersion, after: DatasetVersion): Scope[] {
  if (reaches(before.logged, after.flushed)) return [];
  const known = new Set(before.runs.all);
  return after.runs.all.filter((run) => !known.has(run)).map(scopeOfRun);
}

function editedScopes(name: string, before: KnownState, { lease, manifest, edits }: KnownState): readonly Scope[] {
  // A process that has lost its lease reads the store afresh, without the journal.
  if (lease !== before.lease) return [ALL_EVENTS];
  const generations = manifest.generation - before.manifest.generation;
  if (generations === 0) return [];
  if (edits?.length !== generations) return [ALL_EVENTS];
  return edits.flatMap(({ dataset, scopes = [ALL_EVENTS] }) => (dataset === name ? scopes : []));
}

function editedRows(name: string, before: KnownState, { manifest, edits = [] }: KnownState): RowRange[] {
  if (manifest.generation === before.manifest.generation) return [];
  const added = edits.flatMap(({ dataset, addedRows = [] }) => (dataset === name ? addedRows : []));
  return added.map((rows) => ({ rows, start: 0, end: rows.length }));
}

export function describeChange(name: string, before: KnownState, after: KnownState): DatasetChange {
  return () => {
    const [older, newer] = [before, after].map(({ manifest }) => datasetVersionOf(manifest, name));
    return {
      appended: [...appendedRows(older, newer), ...editedRows(name, before, after)],
      scopes: [...editedScopes(name, before, after), ...flushedUnseen(older, newer)],
    };
  };
}
