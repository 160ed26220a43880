// Event ids as bytes, so that millions of them cost no strings. An id is stored as UTF-8, except that a lower-case UUID
// at its end is stored as the byte FF, which UTF-8 never uses, and its 16 bytes.
import { allocate } from './arena.js';

const UUID_MARK = 0xff;
const UUID_BYTES = 16;
const UUID_TEXT_BYTES = 36;
const DASH = 0x2d;
/** Where each pair of hexadecimal digits begins in a UUID's text. */
const PAIR_OFFSETS = Uint8Array.of(0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34);
/** The value of each lower-case hexadecimal digit, and -1 for any other byte. */
const DIGIT_VALUES = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte)),
);

/** Row `r` has the bytes from `offsets[r]` up to `offsets[r + 1]`. A row without bytes has no id. */
export interface IdColumn {
  readonly bytes: Uint8Array;
  readonly offsets: Uint32Array;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** For a few bytes, this is several times faster than `set` on a subarray. */
export function copyBytes(from: DataView, start: number, end: number, to: DataView, at: number): void {
  for (; start + 4 <= end; start += 4, at += 4) to.setInt32(at, from.getInt32(start, true), true);
  for (; start < end; start++, at++) to.setUint8(at, from.getUint8(start));
}

/** Writes the mark and 16 bytes at `at`. False if the text at `start` is not a lower-case UUID. */
function packUuid(text: Uint8Array, start: number, target: Uint8Array, at: number): boolean {
  if (text[start + 8] !== DASH || text[start + 13] !== DASH || text[start + 18] !== DASH || text[start + 23] !== DASH)
    return false;
  let signs = 0;
  target[at] = UUID_MARK;
  for (let pair = 0; pair < UUID_BYTES; pair++) {
    const offset = start + PAIR_OFFSETS[pair];
    const byte = (DIGIT_VALUES[text[offset]] << 4) | DIGIT_VALUES[text[offset + 1]];
    signs |= byte;
    target[at + 1 + pair] = byte;
  }
  return signs >= 0;
}

export class IdColumnBuilder {
  #bytes: Uint8Array;
  #offsets: Uint32Array;
  #length = 0;
  #text = Buffer.allocUnsafe(256);

  constructor(expectedRows: number) {
    this.#bytes = allocate(Uint8Array, (1 + UUID_BYTES) * expectedRows + UUID_TEXT_BYTES);
    this.#offsets = allocate(Uint32Array, expectedRows + 1);
    this.#offsets[0] = 0;
  }

  add(id: string | null): void {
    if (id !== null && 3 * id.length > this.#text.length) this.#text = Buffer.allocUnsafe(3 * id.length);
    this.addUtf8(this.#text, 0, id === null ? 0 : this.#text.write(id));
  }

  /** Adds the id whose text is the bytes in [start, end). They must be valid UTF-8. */
  addUtf8(text: Uint8Array, start: number, end: number): void {
    let at = this.#offsets[this.#length];
    if (at + end - start > this.#bytes.length || this.#length + 1 === this.#offsets.length) this.#grow(end - start);
    const bytes = this.#bytes;
    const uuidStart = end - UUID_TEXT_BYTES;
    const isUuid = uuidStart >= start && packUuid(text, uuidStart, bytes, at + uuidStart - start);
    for (let offset = start, textEnd = isUuid ? uuidStart : end; offset < textEnd; offset++) bytes[at++] = text[offset];
    this.#offsets[++this.#length] = isUuid ? at + 1 + UUID_BYTES : at;
  }

  finish(): IdColumn {
    return { bytes: this.#bytes, offsets: this.#offsets.subarray(0, this.#length + 1) };
  }

  #grow(idBytes: number): void {
    const usedBytes = this.#offsets[this.#length];
    if (usedBytes + idBytes > this.#bytes.length) {
      const bytes = new Uint8Array(2 * (usedBytes + idBytes));
      bytes.set(this.#bytes.subarray(0, usedBytes));
      this.#bytes = bytes;
    }
    if (this.#length + 1 === this.#offsets.length) {
      const offsets = new Uint32Array(2 * this.#offsets.length);
      offsets.set(this.#offsets);
      this.#offsets = offsets;
    }
  }
}

export function idColumnOf(ids: readonly (string | null)[]): IdColumn {
  const builder = new IdColumnBuilder(ids.length);
  for (const id of ids) builder.add(id);
  return builder.finish();
}

export function hasId({ offsets }: IdColumn, row: number): boolean {
  return offsets[row] < offsets[row + 1];
}

/** The id as it was written. */
export function idAt({ bytes, offsets }: IdColumn, row: number): string | null {
  const id = Buffer.from(bytes.buffer, bytes.byteOffset + offsets[row], offsets[row + 1] - offsets[row]);
  const mark = id.indexOf(UUID_MARK);
  if (mark < 0) return id.length === 0 ? null : id.toString();
  const uuid = id.toString('hex', mark + 1).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  return id.toString('utf8', 0, mark) + uuid;
}

export function areSameId(a: IdColumn, aRow: number, b: IdColumn, bRow: number): boolean {
  const end = a.offsets[aRow + 1];
  let left = a.offsets[aRow];
  let right = b.offsets[bRow];
  if (end - left !== b.offsets[bRow + 1] - right) return false;
  while (left < end) if (a.bytes[left++] !== b.bytes[right++]) return false;
  return true;
}

/** The ids at `positions`, in that order. */
export function gatherIds({ bytes, offsets }: IdColumn, positions: Uint32Array): IdColumn {
  const starts = allocate(Uint32Array, positions.length);
  const gathered = allocate(Uint32Array, positions.length + 1);
  gathered[0] = 0;
  for (let index = 0; index < positions.length; index++) {
    starts[index] = offsets[positions[index]];
    gathered[index + 1] = gathered[index] + offsets[positions[index] + 1] - starts[index];
  }
  const ids = { bytes: allocate(Uint8Array, gathered[positions.length]), offsets: gathered };
  copyIds(viewOf(bytes), starts, viewOf(ids.bytes), gathered);
  return ids;
}

function copyIds(from: DataView, starts: Uint32Array, to: DataView, offsets: Uint32Array): void {
  for (let index = 0; index < starts.length; index++)
    copyBytes(from, starts[index], starts[index] + offsets[index + 1] - offsets[index], to, offsets[index]);
}

export function concatIds(parts: readonly IdColumn[]): IdColumn {
  let rows = 0;
  let size = 0;
  for (const { offsets } of parts) {
    rows += offsets.length - 1;
    size += offsets[offsets.length - 1] - offsets[0];
  }
  const joined = { bytes: allocate(Uint8Array, size), offsets: allocate(Uint32Array, rows + 1) };
  joined.offsets[0] = 0;
  let row = 0;
  for (const { bytes, offsets } of parts) {
    const shift = joined.offsets[row] - offsets[0];
    joined.bytes.set(bytes.subarray(offsets[0], offsets[offsets.length - 1]), joined.offsets[row]);
    for (let index = 1; index < offsets.length; index++) joined.offsets[++row] = offsets[index] + shift;
  }
  return joined;
}
