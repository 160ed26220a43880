// Memory for large temporary columns. Fresh arrays cost page faults, and set off full garbage
// collections. Within `inArena`, arrays are cut from one slab that is used again and again.
// Elsewhere, as on the main thread, they are ordinary arrays.

/** Only the pages that are touched take memory. What does not fit is allocated as usual. */
const SLAB_BYTES = 192 * 2 ** 20;

let slab: ArrayBuffer | undefined;
let usedBytes = 0;
let isOpen = false;

type ArrayType<Numbers> = {
  new (length: number): Numbers;
  new (buffer: ArrayBuffer, offset: number, length: number): Numbers;
  BYTES_PER_ELEMENT: number;
};

/** An array with any contents. */
export function allocate<Numbers>(Type: ArrayType<Numbers>, length: number): Numbers {
  const bytes = 8 * Math.ceil((length * Type.BYTES_PER_ELEMENT) / 8);
  if (!isOpen || usedBytes + bytes > SLAB_BYTES) return new Type(length);
  slab ??= new ArrayBuffer(SLAB_BYTES);
  usedBytes += bytes;
  return new Type(slab, usedBytes - bytes, length);
}

export function allocateBytes(length: number): Buffer<ArrayBuffer> {
  const bytes = allocate<Uint8Array<ArrayBuffer>>(Uint8Array, length);
  return Buffer.from(bytes.buffer, bytes.byteOffset, length);
}

/** For a worker's task, of which there is one at a time. Nothing that it allocates may outlive it. */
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
  const mark = usedBytes;
  work();
  usedBytes = mark;
}

/** For a result that must outlive the `withTemporaries` around it. */
export function outsideArena<Result>(make: () => Result): Result {
  const wasOpen = isOpen;
  isOpen = false;
  try {
    return make();
  } finally {
    isOpen = wasOpen;
  }
}
