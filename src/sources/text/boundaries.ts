// Finds record boundaries in UTF-8 text that arrives in pieces, without parsing the records.
import { badInput } from '../../util/errors.js';

const [TAB, LF, CR, SPACE, QUOTE, COMMA, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer.from('\t\n\r ",\\[]{}');

export interface BoundaryFinder {
  /** Takes the next piece, and gives the offset in it just past the last record that ends there, or 0. */
  scan(piece: Buffer): number;
  /** Throws if the text cannot end here. */
  finish?(): void;
}

/** The offset just past the last line end, or 0. A trailing CR is ignored, since its LF may be in the next piece. */
function lastLineEnd(piece: Buffer): number {
  const afterLf = piece.lastIndexOf(LF) + 1;
  return afterLf + piece.subarray(afterLf, -1).lastIndexOf(CR) + 1;
}

/** Counts LF, CRLF and CR alike. */
export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  for (let at = text.indexOf('\r'); at >= 0; at = text.indexOf('\r', at + 1)) {
    if (text.charCodeAt(at + 1) !== LF) count++;
  }
  return count;
}

export const LINE_BOUNDARIES: BoundaryFinder = { scan: lastLineEnd };

/** Long enough to hold a few records. */
const TAIL_BYTES = 4096;
const [CELL_START, UNQUOTED, QUOTED, AFTER_QUOTE] = [0, 1, 2, 3];

/** A quote is special only at the start of a cell, after any padding. `CsvTokenizer` must find the same boundaries. */
export class CsvBoundaries implements BoundaryFinder {
  readonly #delimiter: number;
  #state = CELL_START;

  constructor(delimiter: string) {
    this.#delimiter = delimiter.charCodeAt(0);
  }

  scan(piece: Buffer): number {
    if (piece.includes(QUOTE)) return this.#walkTail(piece) || this.#walk(piece, 0);
    if (this.#state === QUOTED) return 0;
    const end = lastLineEnd(piece);
    if (end > 0) this.#state = CELL_START;
    this.#walk(piece, end);
    return end;
  }

  /**
   * Walks only the end of the piece, from a place that is outside quotes whatever came before: just past a lone quote
   * that follows text, which either closes a quoted cell or is part of a bare one. If no record ends after such a
   * place, it gives 0 and leaves the state as it was.
   */
  #walkTail(piece: Buffer): number {
    for (let at = Math.max(1, piece.length - TAIL_BYTES); at + 1 < piece.length; at++) {
      const before = piece[at - 1];
      if (piece[at] !== QUOTE || piece[at + 1] === QUOTE || before <= QUOTE || before === this.#delimiter) continue;
      const state = this.#state;
      this.#state = UNQUOTED;
      const end = this.#walk(piece, at + 1);
      if (end === 0) this.#state = state;
      return end;
    }
    return 0;
  }

  #walk(piece: Buffer, start: number): number {
    const delimiter = this.#delimiter;
    let state = this.#state;
    let end = 0;
    for (let at = start; at < piece.length; at++) {
      const byte = piece[at];
      if (state === QUOTED) {
        if (byte === QUOTE) state = AFTER_QUOTE;
      } else if (byte === delimiter) state = CELL_START;
      else if (byte > QUOTE) state = UNQUOTED;
      else if (byte === QUOTE) state = state === UNQUOTED ? UNQUOTED : QUOTED;
      else if (byte === LF || byte === CR) {
        state = CELL_START;
        if (byte === LF || at + 1 < piece.length) end = at + 1;
      } else if (state !== CELL_START || (byte !== SPACE && byte !== TAB)) state = UNQUOTED;
    }
    this.#state = state;
    return end;
  }
}

/** Scans consecutive JSON values, with or without commas. The caller must skip an array's opening bracket. */
export class JsonBoundaries implements BoundaryFinder {
  readonly #isArray: boolean;
  #depth = 0;
  #isInValue = false;
  #isInString = false;
  #isEscaped = false;
  #isClosed = false;
  #hasExcess = false;

  constructor(isArray: boolean) {
    this.#isArray = isArray;
  }

  /** Pass `onValue` only if the whole text is in one piece. It is also called for a truncated last value. */
  scan(piece: Buffer, onValue?: (start: number, end: number) => void): number {
    let depth = this.#depth;
    let isInValue = this.#isInValue;
    let start = 0;
    let end = 0;
    for (let at = this.#isInString ? this.#skipString(piece, 0) + 1 : 0; at < piece.length; at++) {
      const byte = piece[at];
      if (byte <= SPACE) continue;
      if (depth === 0 && (byte === COMMA || byte === CLOSE_LIST)) {
        if (isInValue) onValue?.(start, at);
        if (byte === CLOSE_LIST) this.#isClosed = true;
        isInValue = false;
        end = at + 1;
        continue;
      }
      if (!isInValue) {
        isInValue = true;
        start = at;
        this.#hasExcess ||= this.#isClosed;
      }
      if (byte === QUOTE) at = this.#skipString(piece, at + 1);
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) depth++;
      else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && depth > 0 && --depth === 0) {
        end = at + 1;
        onValue?.(start, end);
        isInValue = false;
      }
    }
    if (isInValue) onValue?.(start, piece.length);
    this.#depth = depth;
    this.#isInValue = isInValue;
    return end;
  }

  finish(): void {
    if (this.#hasExcess) throw badInput('There is more text after the JSON array. Give each array a file of its own.');
    if (this.#isArray && !this.#isClosed) {
      throw badInput('The JSON array is never closed. The file may be cut short, or a quote or bracket is missing.');
    }
  }

  /** The offset of the string's closing quote, or the piece's length. */
  #skipString(piece: Buffer, from: number): number {
    let at = this.#isEscaped ? from + 1 : from;
    while (at < piece.length && piece[at] !== QUOTE) at += piece[at] === BACKSLASH ? 2 : 1;
    this.#isInString = at >= piece.length;
    this.#isEscaped = at > piece.length;
    return at;
  }
}
