// Finds the padding around a CSV cell in UTF-8. Padding is whatever `String.prototype.trim` takes off.

const [TAB, CR, SPACE] = [0x09, 0x0d, 0x20];
const WIDE_BLANKS = new Set(
  [
    ...'\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff',
  ]
    .map((blank) => Buffer.from(blank))
    .map((bytes) => bytes.readUIntBE(0, bytes.length)),
);

/** A quick test that spares most cells the trimming: no blank begins or ends with such a byte. */
export function isVisibleAscii(byte: number): boolean {
  return byte > SPACE && byte < 0x80;
}

/** The length in bytes of the blank that begins at `at`, or 0. */
function blankBytesAt(bytes: Uint8Array, at: number): number {
  const first = bytes[at];
  if (first < 0x80) return first === SPACE || (first >= TAB && first <= CR) ? 1 : 0;
  const pair = (first << 8) | bytes[at + 1];
  if (first === 0xc2) return WIDE_BLANKS.has(pair) ? 2 : 0;
  return first > 0xe0 && WIDE_BLANKS.has((pair << 8) | bytes[at + 2]) ? 3 : 0;
}

/** Where the text in [start, end) begins, without its padding. */
export function trimmedStart(bytes: Uint8Array, start: number, end: number): number {
  while (start < end) {
    const length = blankBytesAt(bytes, start);
    if (length === 0) break;
    start += length;
  }
  return start;
}

/** Where the text in [start, end) ends, without its padding. */
export function trimmedEnd(bytes: Uint8Array, start: number, end: number): number {
  while (start < end) {
    let last = end - 1;
    while (last > start && (bytes[last] & 0xc0) === 0x80) last--;
    if (blankBytesAt(bytes, last) === 0) break;
    end = last;
  }
  return end;
}
