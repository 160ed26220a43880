// Unpacks zstd as a stream, with libzstd built for WebAssembly, which verifies each frame's checksum.
import { setImmediate } from 'node:timers/promises';

/** The library repeats a step that fails, without output, in place of throwing. */
const EMPTY_STEPS_MAX = 1000;

export async function* zstdChunks(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  const decoder = new (await import('zstddec/stream')).ZSTDDecoder();
  await decoder.init();
  // The library pulls its input without waiting, at most one chunk for each step, so one is always kept ready.
  let ready: Buffer | undefined;
  let emptySteps = 0;
  const steps = decoder.decodeStreaming(
    (function* () {
      for (let chunk = ready; chunk; chunk = ready) {
        [ready, emptySteps] = [undefined, 0];
        yield chunk;
      }
    })(),
  );
  async function* unpackWhile(goesOn: () => boolean): AsyncGenerator<Buffer> {
    while (goesOn()) {
      const { done, value } = steps.next();
      if (done) return;
      emptySteps = value.length > 0 ? 0 : emptySteps + 1;
      if (emptySteps > EMPTY_STEPS_MAX) throw new Error('a frame cannot be decoded, or fails its checksum');
      if (value.length === 0) continue;
      yield Buffer.from(value.buffer, value.byteOffset, value.length);
      await setImmediate();
    }
  }
  for await (const chunk of chunks) {
    if (chunk.length > 0) ready = chunk;
    yield* unpackWhile(() => ready !== undefined);
  }
  yield* unpackWhile(() => true);
}
