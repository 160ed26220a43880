// Live events: acknowledged and logged, but not yet sealed into a run. A log record is
//
//   size: u32 | layout, as JSON | size: u32 | block | crc32
import { concatRows } from '../model/row-joining.js';
import { countEvents, extentOf, type Layout, narrowLayout, type Rows } from '../model/rows.js';
import { Block, decodeBlock, encodeBlock } from '../segment/block.js';
import { ByteReader, ByteWriter } from '../segment/bytes.js';
import { indexRows } from '../segment/row-sorter.js';

/** Merging stops here, since a query sorts a new batch on the main thread. */
const BATCH_ROWS_MAX = 16_384;
const SORTED_ORDERS_MAX = 8;

/** The events of one or more neighbouring log records. */
export class LiveBatch {
  readonly rows: Rows;
  readonly layout: Layout;
  /** The versions that logged it, rising. */
  readonly versions: readonly number[];
  readonly loggedBytes: number;
  readonly events: number;
  readonly firstTick: number;
  readonly lastTick: number;
  /** Set when a seal is to end with this batch. Later events then stay out of it. */
  endsSeal = false;
  readonly #sorted = new Map<string, Block>();

  constructor(rows: Rows, layout: Layout, versions: readonly number[], loggedBytes: number) {
    this.rows = rows;
    this.layout = layout;
    this.versions = versions;
    this.loggedBytes = loggedBytes;
    this.events = countEvents(rows);
    ({ min: this.firstTick, max: this.lastTick } = extentOf(rows.ticks));
  }

  /** The batch in the order of an index on `names`. It is sorted when first asked for, so writes never wait for that. */
  sortedBy(names: readonly string[]): Block {
    const key = names.join();
    let block = this.#sorted.get(key);
    if (!block) {
      const layout = narrowLayout(this.layout, names);
      block = new Block(encodeBlock(indexRows(this.rows, names), layout), layout, 'a batch of live events');
      if (this.#sorted.size >= SORTED_ORDERS_MAX) this.#sorted.clear();
      this.#sorted.set(key, block);
    }
    return block;
  }
}

/** Merges the newest batches while they are of like size, so that a query meets few and a row is copied seldom. */
export function appendToHead(head: readonly LiveBatch[], batch: LiveBatch): LiveBatch[] {
  let start = head.length;
  let length = batch.rows.length;
  for (; start > 0; start--) {
    const { rows, endsSeal } = head[start - 1];
    if (endsSeal || rows.length > 2 * length || rows.length + length > BATCH_ROWS_MAX) break;
    length += rows.length;
  }
  if (start === head.length) return [...head, batch];
  const parts = [...head.slice(start), batch];
  const merged = new LiveBatch(
    concatRows(
      parts.map(({ rows }) => rows),
      batch.layout,
    ),
    batch.layout,
    parts.flatMap(({ versions }) => versions),
    parts.reduce((sum, { loggedBytes }) => sum + loggedBytes, 0),
  );
  return [...head.slice(0, start), merged];
}

export function encodeLogRecord(rows: Rows, layout: Layout): Buffer {
  const writer = new ByteWriter();
  writer.sized(Buffer.from(JSON.stringify(layout)));
  writer.sized(encodeBlock(rows, layout));
  writer.seal(0);
  return writer.finish();
}

export function decodeLogRecord(record: Buffer, version: number): Rows {
  const subject = `log record ${version}`;
  const reader = new ByteReader(record, subject);
  const layout: Layout = JSON.parse(reader.sized().toString());
  return decodeBlock(reader.sized(), layout, subject);
}
