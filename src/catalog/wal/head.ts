// The head: live events that are logged and acknowledged, but not yet flushed to a run. A log record is
//
//   size: u32 | layout, as JSON | size: u32 | block | crc32

import { concatRows } from '../../columnar/concat.js';
import { Block, decodeBlock, encodeBlock } from '../../columnar/encoding/block.js';
import { ByteReader, ByteWriter } from '../../columnar/encoding/bytes.js';
import { type HashedIds, hashIds, hashPlainIds, IdTable } from '../../columnar/id-table.js';
import { keptOf } from '../../columnar/kept-events.js';
import { isUnreadable } from '../../columnar/rescale.js';
import { sliceRows } from '../../columnar/row-operations.js';
import { countEvents, extentOf, type Rows } from '../../columnar/rows.js';
import { indexRows, RowSorter } from '../../columnar/sort/row-sorter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { type Layout, layoutOf, narrowLayout } from '../../model/schema/layout.js';
import { corrupted } from '../../util/errors.js';
import { sumRows } from '../../util/lists.js';
import { type Dictionary, dictionaryInMemory } from '../blocks/dictionary.js';
import { parseJson } from '../records.js';
import { namesIn, renamedIn, withShifts } from '../stored-names.js';
import type { LogRecordId } from './positions.js';

/** Batches are not merged beyond this size, because a query sorts each new batch on the main thread. */
const BATCH_ROWS_MAX = 16_384;
const SORTED_ORDERS_MAX = 8;

export interface LogRecord extends LogRecordId {
  readonly rows: number;
  readonly bytes: number;
}

/** Live events in the order of an index. */
export interface SortedBatch {
  readonly block: Block;
  /** For each of the block's dimensions that has one. */
  readonly dictionaries: readonly (Dictionary | undefined)[];
}

/** The events of one or more log records. */
export class LiveBatch {
  readonly rows: Rows;
  readonly layout: Layout;
  /** In the order of their rows. */
  readonly records: readonly LogRecord[];
  readonly loggedBytes: number;
  readonly events: number;
  readonly firstTick: number;
  readonly lastTick: number;
  readonly #sorted = new Map<string, SortedBatch>();
  #ids: HashedIds | undefined;
  #plainIds: HashedIds | undefined;
  #idTable: IdTable | undefined;

  constructor(rows: Rows, layout: Layout, records: readonly LogRecord[]) {
    this.rows = rows;
    this.layout = layout;
    this.records = records;
    this.loggedBytes = records.reduce((sum, { bytes }) => sum + bytes, 0);
    this.events = countEvents(rows);
    ({ min: this.firstTick, max: this.lastTick } = extentOf(rows.ticks));
  }

  /**
   * The batch, sorted like an index on `names`, and rolled up unless `keepsApart`. Sorted lazily and cached, so writes
   * never wait for a sort.
   */
  sortedBy(names: readonly string[], keepsApart = false): SortedBatch {
    const key = `${keepsApart} ${names}`;
    let sorted = this.#sorted.get(key);
    if (!sorted) {
      const layout = narrowLayout(this.layout, names);
      const readable = {
        ...this.rows,
        measures: new Map([...this.rows.measures].filter(([, each]) => !isUnreadable(each))),
      };
      const rows = keepsApart
        ? { ...new RowSorter(readable, names).events(names, []).slice(), kept: undefined }
        : indexRows({ ...readable, kept: undefined }, names);
      const block = new Block(encodeBlock(rows, layout), layout, 'a batch of live events');
      for (const [position, { name }] of layout.measures.entries())
        if (isUnreadable(this.rows.measures.get(name))) block.refuseMeasure(position, name);
      sorted = {
        block,
        dictionaries: block.dimensions.map(({ dictionary }) => dictionary && dictionaryInMemory(dictionary)),
      };
      if (this.#sorted.size >= SORTED_ORDERS_MAX) this.#sorted.clear();
      this.#sorted.set(key, sorted);
    }
    return sorted;
  }

  get ids(): HashedIds {
    this.#ids ??= hashIds(keptOf(this.rows).ids);
    return this.#ids;
  }

  get plainIds(): HashedIds {
    this.#plainIds ??= hashPlainIds(this.ids);
    return this.#plainIds;
  }

  get idTable(): IdTable {
    this.#idTable ??= new IdTable(this.ids);
    return this.#idTable;
  }
}

/** False only where a process with outdated definitions has read a wider record. */
function canMerge(earlier: LiveBatch, later: LiveBatch): boolean {
  const isReadable = ({ rows, layout }: LiveBatch): boolean =>
    !layout.measures.some(({ name }) => isUnreadable(rows.measures.get(name)));
  const hasSameTypes = earlier.layout.dimensions.every(({ type }, at) => type === later.layout.dimensions[at].type);
  return hasSameTypes && isReadable(earlier) && isReadable(later);
}

/**
 * Appends a batch, merging it with the newest ones while they are of similar size. Queries then scan few batches, and
 * each row is copied only a few times.
 */
export function appendToHead(head: readonly LiveBatch[], batch: LiveBatch): LiveBatch[] {
  let start = head.length;
  let length = batch.rows.length;
  for (; start > 0; start--) {
    const { rows } = head[start - 1];
    if (rows.length > 2 * length || rows.length + length > BATCH_ROWS_MAX || !canMerge(head[start - 1], batch)) break;
    length += rows.length;
  }
  if (start === head.length) return [...head, batch];
  const parts = [...head.slice(start), batch];
  const rows = parts.map((part) => part.rows);
  const records = parts.flatMap((part) => part.records);
  return [...head.slice(0, start), new LiveBatch(concatRows(rows, batch.layout), batch.layout, records)];
}

/** Filters the head by log record. A batch that keeps all its records is reused, along with its cached sorts. */
export function keepInHead(head: readonly LiveBatch[], isKept: (recordId: LogRecordId) => boolean): LiveBatch[] {
  return head.flatMap((batch) => {
    const records = batch.records.filter(isKept);
    if (records.length === batch.records.length) return [batch];
    if (sumRows(records) === 0) return [];
    let end = 0;
    const parts = batch.records.flatMap((record) => {
      end += record.rows;
      return isKept(record) ? [sliceRows(batch.rows, end - record.rows, end)] : [];
    });
    return [new LiveBatch(concatRows(parts, batch.layout), batch.layout, records)];
  });
}

export function encodeLogRecord(rows: Rows, dataset: Dataset): Buffer {
  const [layout, { toStored }] = [layoutOf(dataset), namesIn(dataset)];
  const writer = new ByteWriter();
  writer.sized(Buffer.from(JSON.stringify(layout, (key, value) => renamedIn(key, value, toStored))));
  writer.sized(encodeBlock(rows, layout));
  writer.appendChecksum(0);
  return writer.finish();
}

/** The dataset may have more fields than the record, and wider ones. If it is outdated, it may have narrower ones too. */
export function decodeLogRecord(record: Buffer | undefined, recordId: LogRecordId, dataset: Dataset): LiveBatch {
  const subject = `log record ${recordId.position} of slot ${recordId.slot}`;
  if (!record) throw corrupted(`${subject} is missing`);
  const reader = new ByteReader(record, subject);
  const { toCurrent } = namesIn(dataset);
  const written = parseJson<Layout>(reader.sized(), subject, (key, value) => renamedIn(key, value, toCurrent));
  reader.check(Array.isArray(written?.dimensions) && Array.isArray(written.measures));
  const rows = decodeBlock(reader.sized(), withShifts(written, dataset), subject);
  const layout = layoutOf(dataset);
  const dimensions = layout.dimensions.map(
    (own) => written.dimensions.find(({ name, type }) => name === own.name && type === 'Long') ?? own,
  );
  return new LiveBatch(rows, { ...layout, dimensions }, [{ ...recordId, rows: rows.length, bytes: record.length }]);
}
