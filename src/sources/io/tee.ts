// Lets the start of a stream be read twice.
import type { Input } from '../split.js';

/** Splits a one-shot stream in two: `preview` reads its start, and `replay` then yields it from the beginning. */
export function tee<Kind extends Input>(input: Kind): { preview: Kind; replay: Kind } {
  if (input.path) return { preview: input, replay: input };
  const source = input.open()[Symbol.asyncIterator]();
  // Promises are kept, not chunks, since the preview may end while a read is under way.
  const reads: Promise<IteratorResult<Buffer>>[] = [];
  let isReplaying = false;
  async function* preview(): AsyncGenerator<Buffer> {
    while (!isReplaying) {
      const read = source.next();
      reads.push(read);
      const { done, value } = await read;
      if (done) return;
      yield value;
    }
  }
  async function* replay(): AsyncGenerator<Buffer> {
    isReplaying = true;
    try {
      for (;;) {
        const { done, value } = await (reads.shift() ?? source.next());
        if (done) return;
        yield value;
      }
    } finally {
      await source.return?.();
    }
  }
  return { preview: { ...input, open: preview }, replay: { ...input, open: replay } };
}
