// Adds CSV records to columns straight from their bytes. A cell becomes a string only if it is unusual.
// Its field's cell reader then decides, so the rules are those of every format.

import { usesDictionary } from '../../columnar/rows.js';
import type { RowsBuilder } from '../../columnar/rows-builder.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { DimensionType, Value } from '../../model/values/values.js';
import type { Exact } from '../../util/exact.js';
import { NumberParser, TimeParser } from '../cells/byte-parsers.js';
import { joinTimeParts } from '../cells/time-parts.js';
import { checkWithin, type EventBindings, type FieldBinding, withColumnContext } from '../columns/field-binding.js';
import { OrdinalCache } from '../columns/ordinal-cache.js';
import type { ReadOptions } from '../split.js';
import type { CsvTokenizer } from './csv-tokenizer.js';
import { isVisibleAscii } from './padding.js';

const ZERO = 0x30;
const NO_ID = Buffer.alloc(0);

interface Column {
  readonly binding: FieldBinding;
  readonly index: number;
  readonly parser: NumberParser | undefined;
  /** Only a dimension has one. */
  readonly cache: OrdinalCache | undefined;
  /** The sizes of the field's spellings of null. */
  readonly nullLengths: readonly number[];
}

function cellOf(
  { index, folderCell, parts }: Pick<FieldBinding, 'index' | 'folderCell' | 'parts'>,
  record: CsvTokenizer,
): string | null {
  if (parts) return joinTimeParts(parts.map((part) => cellOf(part, record)));
  return index < 0 ? folderCell : record.textOf(index);
}

function readCell(binding: FieldBinding, record: CsvTokenizer): Value {
  const cell = cellOf(binding, record);
  try {
    return binding.read(cell);
  } catch (error) {
    throw withColumnContext(error, binding, cell);
  }
}

function columnOf(binding: FieldBinding, cache?: OrdinalCache): Column {
  const { field, style, index } = binding;
  const nullLengths = (field.source.nullIf ?? []).map((spelling) => Buffer.byteLength(spelling));
  if (index < 0) return { binding, index, parser: undefined, cache: undefined, nullLengths };
  // A dictionary's ordinals are not its numbers, so only the cache can give them.
  const isCoded = cache && usesDictionary(field.type as DimensionType);
  return { binding, index, parser: isCoded ? undefined : NumberParser.for(field, style), cache, nullLengths };
}

export class CsvEventAdder {
  readonly #builder: RowsBuilder;
  readonly #within: ReadOptions['within'];
  readonly #textLength: number;
  readonly #time: FieldBinding;
  readonly #timeParser: TimeParser | undefined;
  readonly #dimensions: Column[];
  readonly #measures: Column[];
  readonly #id: Column | undefined;
  // The record in hand. Where an ordinal is NaN, the dimension's value waits in `#values`, or is undefined
  // there if it is the cell's text.
  readonly #ordinals: Float64Array;
  readonly #values: (Value | undefined)[];
  readonly #amounts: (Exact | null)[];

  /** The records that are added must be ranges of `bytes`. */
  constructor(bytes: Buffer, dataset: Dataset, bindings: EventBindings, builder: RowsBuilder, options: ReadOptions) {
    const { time, dimensions, measures, id } = bindings;
    this.#builder = builder;
    this.#within = options.within;
    this.#textLength = options.limits.textLength;
    this.#time = time;
    this.#timeParser =
      time.index < 0 || time.parts || time.style.fineUnit ? undefined : TimeParser.for(time.field, dataset.timeUnit);
    this.#dimensions = dimensions.map((binding) => columnOf(binding, new OrdinalCache(bytes)));
    this.#measures = measures.map((binding) => columnOf(binding));
    this.#id = id && columnOf(id);
    this.#ordinals = new Float64Array(dimensions.length);
    this.#values = dimensions.map(() => null);
    this.#amounts = measures.map(() => null);
  }

  /** Adds a record, or throws a `TallyError` and adds nothing. */
  add(record: CsvTokenizer): void {
    const timeMs = this.#readTime(record);
    const hasNewSpelling = this.#readDimensions(record);
    this.#readMeasures(record);
    const id = this.#id;
    let idBytes = record.bytes;
    let idStart = 0;
    let idEnd = 0;
    if (id && this.#isAsWritten(id, record)) {
      idStart = record.starts[id.index];
      idEnd = record.ends[id.index];
    } else if (id) {
      const value = readCell(id.binding, record);
      idBytes = value === null ? NO_ID : Buffer.from(value.toString());
      idEnd = idBytes.length;
    }
    // Only now is the record known to be good. The values of a bad one must not reach a dictionary.
    if (hasNewSpelling) this.#encodeValues(record);
    this.#builder.addEncoded(timeMs, this.#ordinals, this.#amounts, idBytes, idStart, idEnd);
  }

  #readTime(record: CsvTokenizer): number {
    const time = this.#time;
    const parser = this.#timeParser;
    try {
      const parsed = parser ? parser.parse(record.bytes, record.starts[time.index], record.ends[time.index]) : NaN;
      const timeMs = Number.isNaN(parsed) ? (time.read(cellOf(time, record)) as number) : parsed;
      checkWithin(timeMs, this.#within);
      return timeMs;
    } catch (error) {
      throw withColumnContext(error, time);
    }
  }

  /** Gives whether some value still needs its ordinal. */
  #readDimensions(record: CsvTokenizer): boolean {
    const { bytes, starts, ends } = record;
    let hasNewSpelling = false;
    for (let at = 0; at < this.#dimensions.length; at++) {
      const column = this.#dimensions[at];
      const { index, parser, cache } = column;
      let ordinal = parser ? parser.parse(bytes, starts[index], ends[index]) : NaN;
      if (Number.isNaN(ordinal) && cache && record.isVerbatim(index)) ordinal = cache.get(starts[index], ends[index]);
      this.#ordinals[at] = ordinal;
      if (!Number.isNaN(ordinal)) continue;
      this.#values[at] = !parser && this.#isAsWritten(column, record) ? undefined : readCell(column.binding, record);
      hasNewSpelling = true;
    }
    return hasNewSpelling;
  }

  #readMeasures(record: CsvTokenizer): void {
    const { bytes, starts, ends } = record;
    for (let at = 0; at < this.#measures.length; at++) {
      const { binding, index, parser } = this.#measures[at];
      const amount = parser ? parser.parse(bytes, starts[index], ends[index]) : NaN;
      this.#amounts[at] = Number.isNaN(amount) ? (readCell(binding, record) as Exact | null) : amount;
    }
  }

  /** Whether the cell reader would accept the cell and give back the same text. False is always safe. */
  #isAsWritten({ binding, index, parser, nullLengths }: Column, record: CsvTokenizer): boolean {
    if (index < 0 || !record.isVerbatim(index)) return false;
    const { bytes } = record;
    const start = record.starts[index];
    const end = record.ends[index];
    if (start === end || nullLengths.includes(end - start)) return false;
    if (parser) return bytes[start] > ZERO && !Number.isNaN(parser.parse(bytes, start, end));
    const { type } = binding.field;
    // A text has at least as many bytes as characters, so one within the limit in bytes is within it.
    return (type === 'ID' || type === 'String') && isVisibleAscii(bytes[start]) && end - start <= this.#textLength;
  }

  #encodeValues(record: CsvTokenizer): void {
    const builder = this.#builder;
    for (let at = 0; at < this.#dimensions.length; at++) {
      if (!Number.isNaN(this.#ordinals[at])) continue;
      const { index, cache } = this.#dimensions[at];
      const value = this.#values[at];
      if (cache && record.isVerbatim(index)) {
        const start = record.starts[index];
        const end = record.ends[index];
        this.#ordinals[at] =
          value === undefined ? builder.encodeNewUtf8(at, record.bytes, start, end) : builder.encodeNew(at, value);
        cache.add(start, end, this.#ordinals[at]);
      } else this.#ordinals[at] = builder.encode(at, value as Value);
    }
  }
}
