// Reads the body of an upload: its header, and then its inputs.
import type { IncomingMessage } from 'node:http';
import type { LoadInput } from '../../ingest/load/request.js';
import { type Limits, raiseLimitHint } from '../../model/limits.js';
import { ChunkReader, IDLE } from '../../sources/io/chunk-reader.js';
import { folderValuesOf } from '../../sources/io/folders.js';
import { pluralize } from '../../util/errors.js';
import { HttpRefusal } from '../errors.js';
import type { Spool } from './spool.js';
import { frame, notAnUpload, readFrames, type UploadHeader } from './upload-format.js';

/** How far receiving may run ahead of the load, so that an endless pipe cannot fill the disk. */
const SPOOLED_BYTES_MAX = 2 ** 30;
const RECHECK_MS = 20;

function stalled(idleSeconds: number): HttpRefusal {
  return new HttpRefusal(
    408,
    'LIMIT_EXCEEDED',
    `The server got no byte of the upload for ${pluralize(idleSeconds, 'second')}, and gave it up. Running it again ` +
      `counts nothing twice. Check the sender and its connection, ${raiseLimitHint('idleSeconds')}`,
  );
}

/** Only time spent waiting for a chunk counts as idle, and not time in which none is asked for. */
async function* chunksOf(request: IncomingMessage, limits: Limits, signal: AbortSignal): AsyncGenerator<Buffer> {
  const reader = new ChunkReader(request.iterator({ destroyOnReturn: false }), signal);
  for (;;) {
    let chunk = await reader.next(performance.now() + 1000 * limits.idleSeconds);
    // After this thread has been busy, timers fire before sockets are read.
    if (chunk === IDLE) chunk = await reader.next(performance.now() + RECHECK_MS);
    if (chunk === IDLE) throw stalled(limits.idleSeconds);
    if (chunk === undefined) return;
    yield chunk;
  }
}

export class UploadBody {
  #frames: AsyncIterator<Buffer, never>;

  /** Reading stops when `signal` aborts. */
  constructor(request: IncomingMessage, limits: Limits, signal: AbortSignal) {
    this.#frames = readFrames(chunksOf(request, limits, signal));
  }

  async readHeader(): Promise<UploadHeader> {
    const { value: bytes } = await this.#frames.next();
    try {
      const header: UploadHeader = JSON.parse(bytes.toString());
      if (header.options && header.inputs.every(({ name }) => typeof name === 'string')) return header;
    } catch {
      // A malformed header gets the error below.
    }
    throw notAnUpload();
  }

  /** The inputs arrive in order on one stream, so opening one discards any earlier ones that the load skipped. */
  inputsOf(header: UploadHeader): LoadInput[] {
    const nextFrame = () => this.#frames.next();
    let current = 0;
    let opened = 0;
    async function* open(index: number): AsyncIterable<Buffer> {
      opened = index;
      // A reader that was given up may still be asking, and must not take a frame of the next input.
      while (current <= index && opened === index) {
        const { value: bytes } = await nextFrame();
        if (bytes.length === 0) current++;
        else if (current === index) yield bytes;
      }
    }
    return header.inputs.map(({ name, sizeBytes, digest, senderPath, version }, index) => ({
      name,
      sizeBytes,
      digest,
      senderPath,
      version,
      folders: typeof senderPath === 'string' ? folderValuesOf(senderPath) : undefined,
      open: () => open(index),
    }));
  }

  /**
   * Receives the inputs into `spool` without waiting for the load, which then reads them from there. Call it before any
   * input is opened. Resolves when no more will be received; if that is due to a failure, the load gets the error.
   */
  async receiveInto(spool: Spool, header: UploadHeader): Promise<void> {
    const arriving = this.#frames;
    this.#frames = readFrames(spool);
    try {
      for (let inputsLeft = header.inputs.length; inputsLeft > 0; ) {
        const { value: bytes } = await arriving.next();
        if (bytes.length === 0) inputsLeft--;
        await spool.write(frame(bytes));
        await spool.drainTo(SPOOLED_BYTES_MAX);
      }
      spool.end();
    } catch (error) {
      spool.end(error);
    }
  }
}
