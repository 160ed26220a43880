// Reads a tar archive as a stream, through tar-stream.
import { pipeline, Readable } from 'node:stream';
import { extract } from 'tar-stream';
import { TallyError } from '../../util/errors.js';
import { damaged } from '../io/compression.js';
import type { ArchiveFormat } from './archive.js';

const BLOCK_BYTES = 512;

export const entriesOf: ArchiveFormat['entriesOf'] = async function* ({ name }, content, { signal, onNotice }) {
  const explain = (error: unknown): never => {
    throw error instanceof TallyError || signal?.aborted ? error : damaged(name, 'tar', error);
  };
  const entries = extract();
  let tail: Buffer = Buffer.alloc(0);
  async function* bytes(): AsyncGenerator<Buffer> {
    for await (const chunk of content.reader) {
      tail = Buffer.concat([tail, chunk.subarray(-BLOCK_BYTES)]).subarray(-BLOCK_BYTES);
      yield chunk;
    }
  }
  // A failure of either stream surfaces in the iteration, so the callback has nothing to do.
  pipeline(Readable.from(bytes(), { objectMode: false }), entries as unknown as NodeJS.WritableStream, () => {});
  try {
    for await (const entry of entries) {
      const { name: path, type, size = 0 } = entry.header;
      const source = (entry as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
      // It has no `return`, since ending an entry early would end the archive.
      const chunks = { [Symbol.asyncIterator]: () => ({ next: () => source.next().catch(explain) }) };
      if (type === 'file' || type === 'contiguous-file')
        yield { path, sizeBytes: size, chunks, bytesRead: content.inputBytesRead };
      else if (type !== 'directory')
        onNotice(`${name}/${path}: Passing over it, since it is a link or a special file.`);
      while (!(await source.next()).done);
    }
    // The library takes an archive that is cut between two files for a whole one.
    if (tail.some((byte) => byte !== 0)) throw new Error('the empty block at its end is missing');
  } catch (error) {
    explain(error);
  }
};
