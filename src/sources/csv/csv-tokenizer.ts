// Finds the records and cells of CSV in UTF-8, as ranges of bytes, so that a cell needs no string.
import { viewOf } from '../../columnar/byte-strings.js';
import { isVisibleAscii, trimmedEnd, trimmedStart } from './padding.js';

const TAB = 0x09;
const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const EACH_BYTE = 0x01010101;
const HIGH_BITS = 0x80808080 | 0;

/** The kinds of cell. The range of an `ESCAPED` one holds doubled quotes, so its bytes are not yet its text. */
const BARE = 0;
const QUOTED = 1;
const ESCAPED = 2;

export type QuoteFault = 'not closed' | 'inside a cell';

/** The offset of the first `stop`, CR or LF in [at, limit), or else `limit`. */
function findStop(view: DataView, at: number, limit: number, stop: number): number {
  const stops = Math.imul(stop, EACH_BYTE);
  while (at + 4 <= limit) {
    // Tests four bytes at once. A subtraction borrows, and so sets a high bit, at a byte that is `stop` or at most CR.
    const word = view.getInt32(at, true);
    const others = word ^ stops;
    const found = (((others - EACH_BYTE) & ~others) | ((word - (CR + 1) * EACH_BYTE) & ~word)) & HIGH_BITS;
    if (found === 0) {
      at += 4;
      continue;
    }
    at += (31 - Math.clz32(found & -found)) >> 3;
    const byte = view.getUint8(at);
    if (byte === stop || byte === LF || byte === CR) return at;
    at++;
  }
  for (; at < limit; at++) {
    const byte = view.getUint8(at);
    if (byte === stop || byte === LF || byte === CR) break;
  }
  return at;
}

/** A cursor over records. Its fields describe the record that `next` last found. `CsvBoundaries` must find the same. */
export class CsvTokenizer {
  readonly bytes: Buffer;
  /** Cell `i` is the bytes from `starts[i]` up to `ends[i]`, without its padding and enclosing quotes. */
  starts = new Int32Array(16);
  ends = new Int32Array(16);
  cellCount = 0;
  /** The record's own range, with its line end. */
  start = 0;
  end = 0;
  /** How many line ends come before the record, and before its `end`. */
  linesBefore = 0;
  linesThrough = 0;
  /** Whether the record has a line end, and nothing stands outside a cell's quotes but spaces before them. */
  isRegular = true;

  readonly #view: DataView;
  readonly #delimiter: number;
  #kinds = new Uint8Array(16);
  #fault: QuoteFault | undefined;
  #cellsBeforeFault = 0;
  #hasQuoteAfterRareBlank = false;

  constructor(bytes: Buffer, delimiter: string) {
    this.bytes = bytes;
    this.#view = viewOf(bytes);
    this.#delimiter = delimiter.charCodeAt(0);
  }

  /** Moves to the next record, which may be blank or malformed. False at the end. */
  next(): boolean {
    const { bytes } = this;
    this.start = this.end;
    this.linesBefore = this.linesThrough;
    if (this.start >= bytes.length) return false;
    const textEnd = this.#findCells(bytes.length, false);
    if (this.#hasQuoteAfterRareBlank) this.#findCellsAgain(textEnd);
    if (textEnd === bytes.length) {
      this.isRegular = false;
      this.end = textEnd;
    } else {
      this.linesThrough++;
      this.end = textEnd + (bytes[textEnd] === CR && bytes[textEnd + 1] === LF ? 2 : 1);
    }
    return true;
  }

  /** Whether the bytes in the cell's range are exactly its text. */
  isVerbatim(cell: number): boolean {
    return this.#kinds[cell] !== ESCAPED;
  }

  textOf(cell: number): string {
    const text = this.bytes.toString('utf8', this.starts[cell], this.ends[cell]);
    return this.isVerbatim(cell) ? text : text.replaceAll('""', '"');
  }

  texts(): string[] {
    const texts: string[] = [];
    // Decoding costs most by the call. In ASCII, offsets in bytes are those in the text, so one call serves every cell.
    const whole = this.bytes.toString('utf8', this.start, this.end);
    const isAscii = whole.length === this.end - this.start;
    for (let cell = 0; cell < this.cellCount; cell++) {
      const isSlice = isAscii && this.isVerbatim(cell);
      texts.push(
        isSlice ? whole.slice(this.starts[cell] - this.start, this.ends[cell] - this.start) : this.textOf(cell),
      );
    }
    return texts;
  }

  isBlank(): boolean {
    for (let cell = 0; cell < this.cellCount; cell++) if (this.starts[cell] < this.ends[cell]) return false;
    return true;
  }

  /** The record's first breach of RFC 4180's rules for quotes. Padding is allowed. */
  quoteFault(): QuoteFault | undefined {
    for (let cell = 0; cell < (this.#fault ? this.#cellsBeforeFault : this.cellCount); cell++) {
      if (this.#kinds[cell] !== BARE) continue;
      if (findStop(this.#view, this.starts[cell], this.ends[cell], QUOTE) < this.ends[cell]) return 'inside a cell';
    }
    return this.#fault;
  }

  /** Gives the offset of the record's line end, or `limit`. */
  #findCells(limit: number, opensAfterAnyBlank: boolean): number {
    const { bytes } = this;
    const view = this.#view;
    const delimiter = this.#delimiter;
    this.isRegular = true;
    this.#fault = undefined;
    this.#hasQuoteAfterRareBlank = false;
    for (let cell = 0, start = this.start; ; cell++) {
      if (cell === this.starts.length) this.#grow();
      let end: number;
      if (start < limit && bytes[start] === QUOTE) end = this.#takeQuoted(cell, start + 1, limit);
      else {
        end = findStop(view, start, limit, delimiter);
        this.starts[cell] = start;
        this.ends[cell] = end;
        this.#kinds[cell] = BARE;
        if (start < end && !(isVisibleAscii(bytes[start]) && isVisibleAscii(bytes[end - 1]))) {
          end = this.#takePadded(cell, limit, opensAfterAnyBlank);
        }
      }
      if (end === limit || bytes[end] !== delimiter) {
        this.cellCount = cell + 1;
        return end;
      }
      start = end + 1;
    }
  }

  /**
   * A quote after a blank other than a space or tab, such as a byte order mark, opens a cell but cannot hide a line end,
   * since `CsvBoundaries` does not see it. So it is honoured only once the record's end is known.
   */
  #findCellsAgain(textEnd: number): void {
    const { linesThrough } = this;
    this.#findCells(textEnd, true);
    this.linesThrough = linesThrough;
    this.isRegular = false;
  }

  /** Trims a cell that was taken as bare, or takes it again if its padding hid a quote. Gives the offset past it. */
  #takePadded(cell: number, limit: number, opensAfterAnyBlank: boolean): number {
    const { bytes } = this;
    const end = this.ends[cell];
    const start = trimmedStart(bytes, this.starts[cell], end);
    if (start < end && bytes[start] === QUOTE) {
      let at = this.starts[cell];
      for (; bytes[at] === SPACE || bytes[at] === TAB; at++) if (bytes[at] === TAB) this.isRegular = false;
      if (at === start || opensAfterAnyBlank) return this.#takeQuoted(cell, start + 1, limit);
      this.#hasQuoteAfterRareBlank = true;
    }
    this.starts[cell] = start;
    this.ends[cell] = trimmedEnd(bytes, start, end);
    return end;
  }

  /** Takes a cell whose opening quote is just before `start`. Gives the offset past it. */
  #takeQuoted(cell: number, start: number, limit: number): number {
    const { bytes } = this;
    let kind = QUOTED;
    let at = start - 1;
    for (;;) {
      at = findStop(this.#view, at + 1, limit, QUOTE);
      if (at === limit) break;
      if (bytes[at] !== QUOTE) {
        if (bytes[at] === LF || bytes[at + 1] !== LF) this.linesThrough++;
      } else if (at + 1 < limit && bytes[at + 1] === QUOTE) {
        kind = ESCAPED;
        at++;
      } else break;
    }
    this.starts[cell] = start;
    this.ends[cell] = at;
    this.#kinds[cell] = kind;
    if (at + 1 < limit) {
      const next = bytes[at + 1];
      if (next === this.#delimiter || next === LF || next === CR) return at + 1;
    }
    return this.#takeIrregularEnd(cell, limit);
  }

  /** Passes what follows a quoted cell in place of a delimiter or a line end, which is a fault unless it is padding. */
  #takeIrregularEnd(cell: number, limit: number): number {
    const isClosed = this.ends[cell] < limit;
    const after = isClosed ? this.ends[cell] + 1 : limit;
    const end = findStop(this.#view, after, limit, this.#delimiter);
    this.isRegular = false;
    const isPadding = trimmedStart(this.bytes, after, end) === end;
    // After quoted text, only ASCII blanks count as padding.
    const isWide = this.starts[cell] < this.ends[cell] && this.bytes.subarray(after, end).some((byte) => byte >= 0x80);
    if (!this.#fault && (!isClosed || !isPadding || isWide)) {
      this.#fault = isClosed ? 'inside a cell' : 'not closed';
      this.#cellsBeforeFault = cell;
    }
    return end;
  }

  #grow(): void {
    const { starts, ends } = this;
    const kinds = this.#kinds;
    this.starts = new Int32Array(2 * starts.length);
    this.ends = new Int32Array(2 * starts.length);
    this.#kinds = new Uint8Array(2 * starts.length);
    this.starts.set(starts);
    this.ends.set(ends);
    this.#kinds.set(kinds);
  }
}
