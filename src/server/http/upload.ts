// The `/load` route, which receives the files of `tallyql load --url` and streams progress back.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Access } from '../../engine/auth/access.js';
import type { LoadInput } from '../../ingest/load/request.js';
import { folderValuesOf } from '../../sources/io/folders.js';
import { badInput } from '../../util/errors.js';
import { describeFailure } from '../errors.js';
import { notAnUpload, readFrames, UPLOAD_TYPE, type UploadHeader, type UploadReport } from './upload-format.js';

const PROGRESS_GAP_MS = 100;

function readHeader(bytes: Buffer): UploadHeader {
  try {
    const header: UploadHeader = JSON.parse(bytes.toString());
    if (header.options && header.inputs.every(({ name }) => typeof name === 'string')) return header;
  } catch {
    // A malformed header gets the error below.
  }
  throw notAnUpload();
}

/** The inputs arrive in order on one stream, so opening one discards any earlier ones that the load skipped. */
function streamedInputs(header: UploadHeader, frames: AsyncIterator<Buffer, never>): LoadInput[] {
  let current = 0;
  async function* open(index: number): AsyncIterable<Buffer> {
    while (current <= index) {
      const { value: bytes } = await frames.next();
      if (bytes.length === 0) current++;
      else if (current === index) yield bytes;
    }
  }
  return header.inputs.map(({ name, sizeBytes, digest, senderPath }, index) => ({
    name,
    sizeBytes,
    digest,
    senderPath,
    folders: typeof senderPath === 'string' ? folderValuesOf(senderPath) : undefined,
    open: () => open(index),
  }));
}

/** Runs a load while its files arrive. The load is cancelled if the client disconnects. */
export async function handleUpload(access: Access, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const submit = access.loader();
  if (request.headers['content-type'] !== UPLOAD_TYPE) throw notAnUpload();
  const frames = readFrames(request.iterator({ destroyOnReturn: false }));
  const header = readHeader((await frames.next()).value);
  const disconnected = new AbortController();
  response.once('close', () => disconnected.abort(badInput('The sender of the upload has left.')));
  // The load may report before `submit` returns, so whichever comes first sends the headers.
  const begin = (): ServerResponse =>
    response.headersSent ? response : response.writeHead(200, { 'content-type': 'application/jsonl' });
  const report = (message: UploadReport): Promise<void> =>
    new Promise((done) => begin().write(`${JSON.stringify(message)}\n`, () => done()));
  let progressDueMs = 0;
  const { outcome } = submit(header.dataset, {
    inputs: streamedInputs(header, frames),
    options: header.options,
    signal: disconnected.signal,
    onNotice: (notice) => void report({ notice }),
    onRejected: header.keepsGoing ? (rejected) => report({ rejected }) : undefined,
    onProgress: (progress) => {
      if (performance.now() < progressDueMs && progress.phase !== 'publishing') return;
      progressDueMs = performance.now() + PROGRESS_GAP_MS;
      void report({ progress });
    },
  });
  begin().flushHeaders();
  await report(
    await outcome.then(
      (result) => ({ result }),
      (error) => ({ error: describeFailure(error) }),
    ),
  );
  // The client closes the connection after the last line. Closing it here with unread bytes could lose that line.
  response.end();
}
