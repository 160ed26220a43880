// Opens a table's blocks and dictionaries in the cache.
import { Block } from '../../columnar/encoding/block.js';
import { DIRECTORY_BLOCK, tableLayout } from '../../columnar/encoding/table.js';
import { usesDictionary } from '../../columnar/rows.js';
import { NO_VALUES } from '../../columnar/value-list.js';
import { type MeasureSpec, narrowLayout } from '../../model/schema/layout.js';
import type { Index, Run, Table } from '../version/run.js';
import type { BlockCache, CachedList } from './block-cache.js';
import { type Dictionary, dictionaryInMemory, openDictionary } from './dictionary.js';

/** A dimension that is always null has no stored dictionary. */
const EMPTY_DICTIONARY = dictionaryInMemory(NO_VALUES);

export interface OpenTable {
  readonly blocks: CachedList<Block>;
  /** In the order of the blocks' columns. The directory has only those that the table is sorted by. */
  readonly dimensions: readonly string[];
  readonly dictionaries: readonly (Dictionary | undefined)[];
  readonly measures: readonly MeasureSpec[];
  readonly stepTicks: number;
}

export function tableParser(
  run: Run,
  { on, carries }: Index,
): (bytes: Buffer, number: number, subject: string) => Block {
  const [directory, data] = [tableLayout(run.layout, on), tableLayout(run.layout, [...on, ...carries])];
  return (bytes, number, subject) => new Block(bytes, number === DIRECTORY_BLOCK ? directory : data, subject);
}

const opened = new WeakMap<Table, OpenTable>();

/** `position` is the table's, in `index.tables`. */
export function openTable(cache: BlockCache, run: Run, index: Index, position: number): OpenTable {
  const table = index.tables[position];
  const known = opened.get(table);
  if (known) return known;
  const dimensions = [...index.on, ...index.carries];
  const stored = table.dictionaries ?? run.segments[position].dictionaries;
  const dictionaries = narrowLayout(run.layout, dimensions).dimensions.map(({ name, type }) => {
    const pages = stored.find(({ dimension }) => dimension === name);
    if (pages) return openDictionary(cache, run.id, pages);
    return usesDictionary(type) ? EMPTY_DICTIONARY : undefined;
  });
  const blocks = cache.list(run.id, table, tableParser(run, index));
  const open = { blocks, dimensions, dictionaries, measures: run.layout.measures, stepTicks: index.stepTicks };
  opened.set(table, open);
  return open;
}
