// Finds checkpoints written in store format 1. They identify an input by its parsed rows, which depend on the
// definition in force when it was loaded. The store does not keep old definitions, so each likely one is tried.

import { IdempotencyRecords } from '../../../catalog/dedup/idempotency-records.js';
import { KEYS } from '../../../catalog/keys.js';
import { datasetVersionOf } from '../../../catalog/version/manifest.js';
import { type Layout, layoutOf, namesOf } from '../../../model/schema/layout.js';
import { prefixRange } from '../../../model/values/key-codec.js';
import { looseName } from '../../../sources/columns/columns.js';
import type { Entry } from '../../../store/store.js';
import type { Parsed } from '../parse-input.js';
import type { PublisherParts } from '../publisher.js';
import type { LoadInput } from '../request.js';
import type { Fingerprint, FingerprintColumns } from './format1-fingerprint.js';
import type { LoadedInput } from './loaded-inputs.js';

/**
 * Once all runs are rewritten, an old definition must be guessed: by dropping up to this many trailing dimensions, and
 * as many trailing measures.
 */
const APPENDED_FIELDS_MAX = 4;

interface StoredCheckpoint extends LoadedInput {
  readonly rows: number;
  readonly fingerprint: Fingerprint;
  readonly isFinished: boolean;
  readonly key: string | undefined;
}

export interface Format1Checkpoint extends StoredCheckpoint {
  /** The columns that the fingerprint covers. */
  readonly columns: FingerprintColumns;
  readonly oldestId: string | undefined;
}

export interface Format1History {
  readonly byStart: Format1Checkpoint | undefined;
  readonly byPath: Format1Checkpoint | undefined;
  readonly atomicRows: number;
  /** The entries that remove `byStart`, so that another input with the same parsed rows is not taken for a rerun. */
  retire(): Entry[];
}

function prefixesOf<Item>(items: readonly Item[]): Item[][] {
  const count = Math.min(items.length, APPENDED_FIELDS_MAX) + 1;
  return Array.from({ length: count }, (_, dropped) => items.slice(0, items.length - dropped));
}

export class Format1Checkpoints {
  readonly #parts: PublisherParts;
  readonly #records: IdempotencyRecords<StoredCheckpoint | null>;
  readonly #retired = new Set<string>();
  #exist: Promise<boolean> | undefined;

  constructor(parts: PublisherParts, keepMs: number) {
    const { services, dataset } = parts.writer;
    this.#parts = parts;
    this.#records = new IdempotencyRecords(services.catalog.store, dataset.name, 'progress', keepMs);
  }

  async find(input: LoadInput, { batch }: Parsed): Promise<Format1History | undefined> {
    this.#exist ??= this.#probe();
    if (!(await this.#exist)) return undefined;
    const { writer, context, request } = this.#parts;
    const { key } = request.options;
    const choices = this.#columnChoices(input);
    const firsts = await context.run('format1Fingerprints', { batch, length: 1, choices });
    const names = firsts.map((first) => JSON.stringify([key, first]));
    const found = await this.#find(names);
    const at = Math.max(found.findIndex(Boolean), 0);
    const [byPath] = await this.#find([JSON.stringify([key, input.path ?? input.senderPath])]);
    const atomicLoads = await this.#find(firsts.map((first) => JSON.stringify([first])));
    // Format 1 did not record the oldest id. If this input's first id is still stored, it is a rerun within the window.
    const oldestId = writer.dataset.eventId?.field.required ? (batch.firstId ?? undefined) : undefined;
    const complete = (stored: StoredCheckpoint | null | undefined): Format1Checkpoint | undefined =>
      stored ? { ...stored, columns: choices[at], dimensions: namesOf(choices[at].dimensions), oldestId } : undefined;
    return {
      byStart: complete(found[at]),
      byPath: complete(byPath),
      atomicRows: Math.max(...atomicLoads.map((load) => load?.rows ?? 0)),
      retire: () => {
        const retired = found[at] ? [names[at], JSON.stringify([undefined, firsts[at]])] : [];
        for (const name of retired) this.#retired.add(name);
        return this.#records.entries([...new Set(retired)], null);
      },
    };
  }

  async #find(names: readonly string[]): Promise<(StoredCheckpoint | null | undefined)[]> {
    const found = await this.#records.find(names);
    return found.map((checkpoint, index) => (this.#retired.has(names[index]) ? undefined : checkpoint));
  }

  async #probe(): Promise<boolean> {
    const { services, dataset } = this.#parts.writer;
    for await (const _ of services.catalog.store.scan(
      prefixRange([...KEYS.idempotencyRecords, dataset.name, 'progress']),
    ))
      return true;
    return false;
  }

  #columnChoices({ folders = [] }: LoadInput): FingerprintColumns[] {
    const { dataset, services } = this.#parts.writer;
    const { dimensions, measures } = layoutOf(dataset);
    const ofRuns = datasetVersionOf(services.catalog.current, dataset.name).runs.all.map(
      ({ layout }): Layout => ({
        dimensions: dimensions.filter(({ name }) => namesOf(layout.dimensions).includes(name)),
        measures: layout.measures,
      }),
    );
    const shortened = prefixesOf(dimensions).flatMap((some) =>
      prefixesOf(measures).map((others): Layout => ({ dimensions: some, measures: others })),
    );
    const layouts = new Map([...shortened, ...ofRuns].map((layout) => [JSON.stringify(layout), layout]));
    // Format 1 ignored key=value folders, so the fields that they fill were null unless the file had those columns too.
    const keys = folders.map(([key]) => looseName(key));
    const fed = [...dataset.dimensions, ...dataset.measures].filter(({ name, source }) =>
      keys.includes(looseName(source.column ?? name)),
    );
    const choices = (fed.length > 0 ? [[], namesOf(fed)] : [[]]).flatMap((nulls) =>
      [...layouts.values()].map((layout) => ({ ...layout, nulls })),
    );
    return dataset.eventId ? [...choices, ...choices.map((choice) => ({ ...choice, missingId: '' }))] : choices;
  }
}
