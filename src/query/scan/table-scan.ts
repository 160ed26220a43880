// Scans one table or live batch, a block at a time: a search finds row ranges, the rest of the filter narrows them, and
// the consumer gets what is left as one vector.
import type { Dictionary } from '../../catalog/blocks/dictionary.js';
import type { Run } from '../../catalog/version/run.js';
import type { Block } from '../../columnar/encoding/block.js';
import { DIRECTORY_BLOCK } from '../../columnar/encoding/table.js';
import { RowVector } from '../../columnar/row-vector.js';
import { withoutEventConditions } from '../../model/filter/event-conditions.js';
import type { Filter } from '../../model/filter/filter.js';
import { KeyRangeTree } from '../../model/filter/key-range-tree.js';
import { allReady, andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import type { ScannedBlock } from '../aggregates/accumulator.js';
import type { AccessPath } from '../plan/access-path.js';
import type { TimeWindows } from '../plan/time-windows.js';
import { type Pause, toCodeFilter } from './code-filter.js';
import { compileEventFilter, type EventFilter, type LocatedIds } from './event-filter.js';
import { SkipScan } from './skip-scan.js';
import { compileVectorFilter, type VectorFilter } from './vector-filter.js';

/** What the blocks of one table have in common. */
export interface TableColumns extends Pick<ScannedBlock, 'measures' | 'stepTicks'> {
  /** In the order of the blocks' columns. */
  readonly dimensions: readonly string[];
  readonly dictionaries: readonly (Dictionary | undefined)[];
}

/** The segment whose table is being scanned. */
export interface Origin {
  readonly run: Run;
  readonly segment: number;
}

export interface ScanSource extends ScannedBlock, TableColumns {
  readonly blockNumber: number;
  readonly origin: Origin | undefined;
}

export interface OpenOptions {
  readonly pause?: Pause;
  readonly origin?: Origin;
  /** Given if the filter names ids. */
  readonly located?: LocatedIds;
}

export interface ScanConsumer {
  /** Ends the scan early. */
  readonly isDone?: boolean;
  /**
   * Each entry's cell is its bucket. The arguments are valid only during the call. A consumer that must wait gives a
   * promise and takes nothing, and gets the same rows again afterwards.
   */
  consume(source: ScanSource, vector: RowVector): Promise<unknown> | undefined;
}

/** All scans share it, since none awaits between filling it and consuming it. */
const vector = new RowVector();

export class TableScan implements ScanSource {
  block!: Block;
  blockNumber = DIRECTORY_BLOCK;
  isDirectory = false;
  readonly dimensions: TableColumns['dimensions'];
  readonly dictionaries: TableColumns['dictionaries'];
  readonly measures: TableColumns['measures'];
  readonly stepTicks: number;
  readonly origin: Origin | undefined;
  readonly #search: SkipScan;
  readonly #rowFilter: VectorFilter | undefined;
  readonly #eventFilter: EventFilter | undefined;
  readonly #located: LocatedIds | undefined;
  readonly #needsRows: boolean;

  /** Undefined if the dictionaries show that nothing matches. */
  static open(
    columns: TableColumns,
    path: AccessPath,
    windows: TimeWindows,
    options: OpenOptions,
  ): PromiseOrValue<TableScan | undefined> {
    if (path.keyFilter !== false && path.rowFilter === true && columns.dictionaries.every((dictionary) => !dictionary))
      return new TableScan(columns, new SkipScan(path.tree, path, windows), true, path.needsRows, options);
    return TableScan.#openWithCodes(columns, path, windows, options);
  }

  static #openWithCodes(
    columns: TableColumns,
    path: AccessPath,
    windows: TimeWindows,
    options: OpenOptions,
  ): PromiseOrValue<TableScan | undefined> {
    const dictionaryOf = (name: string): Dictionary | undefined =>
      columns.dictionaries[columns.dimensions.indexOf(name)];
    const filters = [path.keyFilter, path.rowFilter].map((filter) => toCodeFilter(filter, dictionaryOf, options.pause));
    return andThen(allReady(filters), ([keyFilter, rowFilter]) => {
      if (keyFilter === false || rowFilter === false) return undefined;
      const tree =
        keyFilter === path.keyFilter
          ? path.tree
          : new KeyRangeTree(
              keyFilter,
              path.on.map((name) => ({ name, type: 'Int' })),
            );
      return new TableScan(columns, new SkipScan(tree, path, windows), rowFilter, path.needsRows, options);
    });
  }

  /** The values of `rowFilter` are ordinals. */
  private constructor(
    columns: TableColumns,
    search: SkipScan,
    rowFilter: Filter,
    needsRows: boolean,
    { origin, located }: OpenOptions,
  ) {
    this.dimensions = columns.dimensions;
    this.dictionaries = columns.dictionaries;
    this.measures = columns.measures;
    this.stepTicks = columns.stepTicks;
    this.origin = origin;
    this.#search = search;
    const ofDimensions = withoutEventConditions(rowFilter);
    this.#rowFilter = ofDimensions === true ? undefined : compileVectorFilter(ofDimensions, columns.dimensions);
    this.#eventFilter = ofDimensions === rowFilter ? undefined : compileEventFilter(rowFilter, columns, located);
    this.#located = located;
    this.#needsRows = needsRows;
  }

  /** After the directory has been scanned: the data blocks that it could not answer for. */
  get blocksToRead(): readonly number[] {
    const [located, { blocksToRead }] = [this.#located, this.#search];
    return located?.areNeeded ? blocksToRead.filter((number) => located.idsOfBlock.has(number)) : blocksToRead;
  }

  readBlockOf(row: number): void {
    this.#search.blocksToRead.push(DIRECTORY_BLOCK + 1 + row);
  }

  /** If it gives a promise, nothing was consumed: await that, and call it again. */
  scanBlock(block: Block, number: number, consumer: ScanConsumer): Promise<unknown> | undefined {
    this.block = block;
    this.blockNumber = number;
    this.isDirectory = number === DIRECTORY_BLOCK;
    vector.reset(block.length, this.#needsRows);
    this.#search.search(block, this.isDirectory, vector);
    if (vector.length > 0) this.#rowFilter?.(block, vector);
    if (vector.length > 0) this.#eventFilter?.(block, number, vector);
    return vector.length > 0 ? consumer.consume(this, vector) : undefined;
  }
}
