// Receipts for inputs. Equal content under `customer=a/` and `customer=b/` is two inputs, so one name holds a list.
import type { Records } from '../../catalog/edit.js';
import { type ReceiptKind, Receipts } from '../../catalog/receipts.js';
import type { Sightings } from '../../catalog/sightings.js';
import type { Dataset } from '../../model/dataset.js';
import { figure, limitExceeded } from '../../model/errors.js';
import { namesOf } from '../../model/rows.js';
import type { TickRange } from '../../model/time.js';
import { type FolderValues, foldersConflict, isSameFolders } from '../../sources/folders.js';
import type { Input } from '../../sources/split.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { StoredDimensions } from '../removed-rows.js';

const LIST_LENGTH_MAX = 10_000;

export interface InputReceipt extends StoredDimensions {
  /** The generation that published the input's events. */
  generation: number;
  readonly range: TickRange;
  /** Format 1 has no folders, dimensions or measures. */
  readonly folders?: FolderValues;
  readonly measures?: readonly string[];
}

/** The dataset without the fields that it has gained since the receipt, which the input may lack or not fit. */
export function datasetAsOf(dataset: Dataset, { dimensions, measures }: InputReceipt): Dataset {
  return {
    ...dataset,
    dimensions: dataset.dimensions.filter(({ name }) => dimensions?.includes(name) ?? true),
    measures: measures
      ? dataset.measures.filter(({ name }) => measures.includes(name))
      : dataset.measures.map((measure) => ({ ...measure, required: false })),
  };
}

/** One load's view of them, which includes those that it has yet to commit. */
export class InputReceipts<Detail extends object = object> {
  readonly #writer: DatasetWriter;
  /** Format 1 stored one receipt in place of a list. */
  readonly #receipts: Receipts<(InputReceipt & Detail) | readonly (InputReceipt & Detail)[]>;
  readonly #own = new Map<string, readonly (InputReceipt & Detail)[]>();

  constructor(writer: DatasetWriter, kind: ReceiptKind, keepMs: number) {
    this.#writer = writer;
    this.#receipts = new Receipts(writer.services.catalog.store, writer.dataset.name, kind, keepMs);
  }

  async list(name: string, sightings?: Sightings): Promise<readonly (InputReceipt & Detail)[]> {
    return (
      this.#own.get(name) ??
      ([(await this.#receipts.find([name], sightings))[0] ?? []].flat() as (InputReceipt & Detail)[])
    );
  }

  /** The receipt from the same folders, or else the newest whose folders give no key another value. */
  async find(name: string, { folders }: Input, sightings?: Sightings): Promise<(InputReceipt & Detail) | undefined> {
    const matches = (await this.list(name, sightings)).filter((receipt) => !foldersConflict(receipt.folders, folders));
    return matches.find((receipt) => isSameFolders(receipt.folders, folders)) ?? matches.at(-1);
  }

  /** A receipt for events that the next commit publishes. */
  make({ folders }: Input, range: TickRange, detail: Detail): InputReceipt & Detail {
    const { dataset, services } = this.#writer;
    const { generation } = services.catalog.current;
    const fields = { dimensions: namesOf(dataset.dimensions), measures: namesOf(dataset.measures) };
    return { generation, range, folders, ...fields, ...detail };
  }

  /** Adds `receipt` to `others`, in place of one from the same folders. Gives the entries for the next commit. */
  put(name: string, receipt: InputReceipt & Detail, others: readonly (InputReceipt & Detail)[]): Records {
    const list = [...others.filter((other) => !isSameFolders(other.folders, receipt.folders)), receipt];
    if (list.length > LIST_LENGTH_MAX) {
      throw limitExceeded(
        `More than ${figure(LIST_LENGTH_MAX)} files differ only in their key=value folders. ` +
          'Write those values into the files as columns.',
      );
    }
    this.#own.set(name, list);
    return (generation) => {
      receipt.generation = generation;
      const latest = this.#own.get(name) ?? [];
      // Only the last change to a list is written, or a load of n equal files would write n lists.
      return latest.at(-1) === receipt ? this.#receipts.entries([name], latest) : [];
    };
  }
}
