// Sends files to a running server, for `load --url`.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { LoadRequest, LoadResult } from '../ingest/load/request.js';
import { digestOf, watchForChange } from '../ingest/load/resume/digest.js';
import { UPLOAD_PATH } from '../server/http/routes.js';
import { frame, UPLOAD_TYPE, type UploadHeader, type UploadReport } from '../server/http/upload-format.js';
import { type ErrorCode, TallyError } from '../util/errors.js';
import { connectionLost, expectSuccess, type Remote, send } from './remote.js';

async function* uploadFrames(
  header: UploadHeader,
  { inputs }: LoadRequest,
  checks: readonly (() => Promise<void>)[],
): AsyncIterable<Buffer> {
  yield frame(Buffer.from(JSON.stringify(header)));
  for (const [index, input] of inputs.entries()) {
    for await (const chunk of input.open()) if (chunk.length > 0) yield frame(chunk);
    await checks[index]();
    yield frame(Buffer.alloc(0));
  }
}

export async function upload(remote: Remote, dataset: string | undefined, load: LoadRequest): Promise<LoadResult> {
  const { url } = remote;
  const inputs = [];
  const checks = [];
  for (const input of load.inputs) {
    checks.push(await watchForChange(input));
    inputs.push({
      name: input.name,
      sizeBytes: input.sizeBytes,
      senderPath: input.path,
      digest: input.path && (await digestOf(input, load.signal)),
    });
  }
  const header = { dataset, options: load.options, keepsGoing: load.onRejected !== undefined, inputs };
  const body = Readable.from(uploadFrames(header, load, checks), { objectMode: false });
  const response = await send(remote, UPLOAD_PATH, UPLOAD_TYPE, body, load.signal);
  const { socket } = response;
  try {
    const lines = createInterface({ input: await expectSuccess(url, response) });
    // Closing the socket after the last line emits an error when the loop below is no longer listening.
    lines.on('error', () => undefined);
    for await (const line of lines) {
      const { notice, progress, rejected, result, error }: UploadReport = JSON.parse(line);
      if (notice) load.onNotice?.(notice);
      if (progress) load.onProgress?.(progress);
      if (rejected) await load.onRejected?.(rejected);
      if (result) return result;
      if (error) throw new TallyError(error.code as ErrorCode, error.message);
    }
    throw new Error('the connection closed');
  } catch (error) {
    throw load.signal?.aborted ? load.signal.reason : connectionLost(url, body.errored ?? error);
  } finally {
    body.destroy();
    socket.destroy();
  }
}
