// Reports an input's unused and missing columns, and refuses an input that lacks a required one.
import type { Dataset } from '../../model/schema/dataset.js';
import { badInput, quote } from '../../util/errors.js';
import type { FolderValues } from '../io/folders.js';
import { candidatesFor, listNames, unusedColumns, type WantedColumn, wantedAmong } from './columns.js';
import { exportKindOf } from './reserved-columns.js';

/** Checks one input. JSON records may introduce new columns at any point, which are passed to `add`. */
export class ColumnCheck {
  readonly #dataset: Dataset;
  readonly #folderKeys: readonly string[];
  readonly #onNotice: (message: string) => void;
  readonly #columns: Set<string>;
  /** A header's names that stand in it more than once, from their second time on. */
  #repeats: readonly string[] = [];

  /** `reported` are the columns that the user has already been told about. */
  constructor(
    dataset: Dataset,
    folders: FolderValues | undefined,
    onNotice: (message: string) => void,
    reported: readonly string[] = [],
  ) {
    this.#dataset = dataset;
    this.#folderKeys = folders?.map(([key]) => key) ?? [];
    this.#onNotice = onNotice;
    this.#columns = new Set(reported);
  }

  /** Checks the columns of a header or sample. `scope` is text for errors, such as " in the first 10 records". */
  begin(columns: readonly string[], { scope = '', mayLackRequired = false } = {}): void {
    this.#repeats = columns.filter((column, at) => columns.indexOf(column) < at);
    for (const column of columns) this.#columns.add(column);
    const unused = unusedColumns(this.#wanted, columns);
    if (exportKindOf([...this.#columns])) this.#refuseRenamed(unused);
    if (!mayLackRequired) this.#refuseRequired(scope);
    this.#reportUnused([...unused, ...unusedColumns(this.#wanted, this.#folderKeys)]);
  }

  add(columns: readonly string[]): void {
    const late = new Set(columns.filter((column) => !this.#columns.has(column)));
    if (late.size === 0) return;
    for (const column of late) this.#columns.add(column);
    // Match the new columns on their own: each JSON record is matched separately, so a new key can feed a field even if
    // earlier records spelled that key differently.
    this.#reportUnused(unusedColumns(this.#wanted, [...late]));
  }

  /** Call it once every column is known. */
  end(): void {
    // JSON with no valid record has no columns. Its records are reported individually as bad records.
    if (this.#columns.size === 0) return;
    this.#refuseRequired('');
    const absent = this.#absent.map(({ column }) => column);
    if (absent.length > 0) this.#onNotice(`Reading as null, since no column was found: ${listNames(absent)}.`);
  }

  get #wanted(): WantedColumn[] {
    return wantedAmong(this.#dataset, [...this.#columns]);
  }

  get #absent(): WantedColumn[] {
    const wanted = this.#wanted;
    const candidates = candidatesFor(wanted, [...this.#columns, ...this.#repeats, ...this.#folderKeys]);
    return wanted.filter((_, index) => candidates[index].length === 0);
  }

  #reportUnused(columns: readonly string[]): void {
    if (columns.length > 0) this.#onNotice(`Ignoring columns that match no field: ${listNames(columns)}.`);
  }

  #refuseRequired(scope: string): void {
    const needed = this.#absent.find(({ required }) => required);
    if (!needed) return;
    throw badInput(
      `There is no column ${quote(needed.column)}${scope}, which ${this.#dataset.name} requires. ` +
        `Found: ${listNames([...this.#columns])}. ` +
        `Add the column or its header, or name another with @source(column:) on ${needed.field?.name ?? 'its field'}.`,
    );
  }

  /**
   * Refuses an export with both unused and missing columns, which suggests a renamed field. Either alone is fine, since
   * the definition may have gained or dropped fields since the export.
   */
  #refuseRenamed(unused: readonly string[]): void {
    const absent = this.#absent.map(({ column }) => column);
    if (unused.length === 0 || absent.length === 0) return;
    throw badInput(
      `This export has ${listNames(unused)}, which ${this.#dataset.name} lacks, and lacks ${listNames(absent)}, ` +
        'which would be null. If a field was renamed, rename its columns in the file. ' +
        'If not, remove the columns that are left over, or load it under the definition that it was exported with.',
    );
  }
}
