// Finds the lists inside JSON objects that arrive in pieces, without parsing them.

const [LF, CR, SPACE, QUOTE, COMMA, COLON, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] =
  Buffer.from('\n\r ",:\\[]{}');
const KEY_BYTES_MAX = 256;

export interface ListVisitor {
  /** A value that no list encloses is about to begin. */
  onKey?(path: string): void;
  /** A list of objects, or an empty one, that no other list encloses. Gives whether its items are wanted. */
  onList(path: string, isEmpty: boolean): boolean;
  /** The text of wanted items, and the line ends of everything else. */
  onText?(bytes: Buffer): void;
  /** An outermost object has ended, just before this offset of the piece. Gives whether to go on. */
  onObjectEnd(end: number): boolean;
  /** Something that is not an object stands between the outermost ones. */
  onStray(): void;
}

export class ListScanner {
  readonly #visitor: ListVisitor;
  /** One for each open object outside lists. */
  readonly #keys: string[] = [];
  readonly #lastString: number[] = [];
  /** Counts the open lists and objects from the outermost list on. */
  #listDepth = 0;
  #isListNew = false;
  #isWanted = false;
  #isInString = false;
  #isEscaped = false;

  constructor(visitor: ListVisitor) {
    this.#visitor = visitor;
  }

  get isInsideObject(): boolean {
    return this.#keys.length > 0;
  }

  scan(piece: Buffer): void {
    const visitor = this.#visitor;
    let wantedStart = 0;
    for (let at = 0; at < piece.length; at++) {
      const byte = piece[at];
      if (this.#isInString) {
        at = this.#passString(piece, at);
      } else if (byte <= SPACE) {
        if (!this.#isWanted && (byte === LF || byte === CR)) visitor.onText?.(piece.subarray(at, at + 1));
      } else if (this.#listDepth === 0) {
        if (!this.#stepOutsideLists(byte, at)) return;
      } else {
        if (this.#isListNew && (byte === OPEN_OBJECT || byte === CLOSE_LIST)) {
          this.#isWanted = visitor.onList(this.#keys.join('.'), byte === CLOSE_LIST);
          wantedStart = at;
        }
        this.#isListNew = false;
        if (byte === QUOTE) this.#isInString = true;
        else if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.#listDepth++;
        else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && --this.#listDepth === 0 && this.#isWanted) {
          visitor.onText?.(piece.subarray(wantedStart, at));
          this.#isWanted = false;
        }
      }
    }
    if (this.#isWanted) visitor.onText?.(piece.subarray(wantedStart));
  }

  /** Gives whether to go on. */
  #stepOutsideLists(byte: number, at: number): boolean {
    const keys = this.#keys;
    if (byte === OPEN_OBJECT) keys.push('');
    else if (keys.length === 0) {
      if (byte !== COMMA) this.#visitor.onStray();
    } else if (byte === QUOTE) {
      this.#isInString = true;
      this.#lastString.length = 0;
    } else if (byte === COLON) {
      keys[keys.length - 1] = Buffer.from(this.#lastString).toString();
      this.#visitor.onKey?.(keys.join('.'));
    } else if (byte === OPEN_LIST) [this.#listDepth, this.#isListNew] = [1, true];
    else if (byte === CLOSE_OBJECT) {
      keys.pop();
      if (keys.length === 0) return this.#visitor.onObjectEnd(at + 1);
    }
    return true;
  }

  /** The offset of the string's closing quote, or the piece's length. */
  #passString(piece: Buffer, start: number): number {
    let at = this.#isEscaped ? start + 1 : start;
    while (at < piece.length && piece[at] !== QUOTE) at += piece[at] === BACKSLASH ? 2 : 1;
    this.#isInString = at >= piece.length;
    this.#isEscaped = at > piece.length;
    if (this.#listDepth === 0)
      this.#lastString.push(...piece.subarray(start, Math.min(at, start + KEY_BYTES_MAX - this.#lastString.length)));
    return at;
  }
}
