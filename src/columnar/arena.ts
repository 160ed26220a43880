// An arena allocator for large temporary columns. Fresh arrays cause page faults and full garbage collections, so
// within `inArena` arrays come from one reused slab. Elsewhere, as on the main thread, they are ordinary arrays.

/** Only the pages that are touched use memory. Arrays that do not fit are allocated normally. */
const SLAB_BYTES = 192 * 2 ** 20;

let slab: ArrayBuffer | undefined;
let usedBytes = 0;
let isOpen = false;

type ArrayType<Numbers> = {
  new (length: number): Numbers;
  new (buffer: ArrayBuffer, offset: number, length: number): Numbers;
  BYTES_PER_ELEMENT: number;
};

/** Allocates an array whose contents are uninitialized. */
export function allocate<Numbers>(Type: ArrayType<Numbers>, length: number): Numbers {
  const bytes = 8 * Math.ceil((length * Type.BYTES_PER_ELEMENT) / 8);
  if (!isOpen || usedBytes + bytes > SLAB_BYTES) return new Type(length);
  slab ??= new ArrayBuffer(SLAB_BYTES);
  usedBytes += bytes;
  return new Type(slab, usedBytes - bytes, length);
}

export function allocateBytes(length: number): Buffer<ArrayBuffer> {
  // Node cuts small buffers from a pool, which is many times faster than making an array.
  if (!isOpen) return Buffer.allocUnsafe(length);
  const bytes = allocate<Uint8Array<ArrayBuffer>>(Uint8Array, length);
  return Buffer.from(bytes.buffer, bytes.byteOffset, length);
}

/** Runs a worker's task with the arena on. Tasks must not overlap, and nothing a task allocates may outlive it. */
export async function inArena<Result>(task: () => Result | Promise<Result>): Promise<Result> {
  isOpen = true;
  try {
    return await task();
  } finally {
    isOpen = false;
    usedBytes = 0;
  }
}

/** Frees what `work` allocates as soon as it returns. */
export function withTemporaries(work: () => void): void {
  const usedBefore = usedBytes;
  work();
  usedBytes = usedBefore;
}

/** Runs `make` with the arena off, for a result that must outlive the enclosing `withTemporaries`. */
export function outsideArena<Result>(make: () => Result): Result {
  const wasOpen = isOpen;
  isOpen = false;
  try {
    return make();
  } finally {
    isOpen = wasOpen;
  }
}
