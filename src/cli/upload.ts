// Sends files to a running server, for `load --url`.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import type { LoadInput, LoadRequest, LoadResult } from '../ingest/load/request.js';
import { digestOf, watchForChange } from '../ingest/load/resume/digest.js';
import { describeSkip } from '../ingest/load/resume/loaded-files.js';
import { UPLOAD_PATH } from '../server/http/routes.js';
import {
  frame,
  HEARTBEAT,
  UPLOAD_OBJECTS_TYPE,
  UPLOAD_TERMS_TYPE,
  UPLOAD_TYPE,
  type UploadHeader,
  type UploadReport,
  type UploadTerms,
} from '../server/http/upload-format.js';
import { ChunkReader, IDLE } from '../sources/io/chunk-reader.js';
import { type ErrorCode, TallyError } from '../util/errors.js';
import { connectionLost, expectSuccess, type Remote, send, tooOldFor } from './remote.js';

/** Well under the 60 s for which nginx waits for more of a body. */
const HEARTBEAT_MS_MAX = 10_000;
const HEARTBEATS_PER_IDLE_TIME = 4;

/** Undefined for a server of release 1. */
export async function termsOf(remote: Remote, signal: AbortSignal | undefined): Promise<UploadTerms | undefined> {
  const response = await send(remote, UPLOAD_PATH, UPLOAD_TERMS_TYPE, Readable.from([]), signal);
  try {
    return response.statusCode === 400
      ? undefined
      : ((await json(await expectSuccess(remote.url, response))) as UploadTerms);
  } catch (error) {
    throw connectionLost(remote.url, error);
  } finally {
    response.destroy();
  }
}

/** How long a pipe may be quiet before a heartbeat is sent. Files need none, and release 1 takes none. */
async function heartbeatMsFor(remote: Remote, { inputs, signal }: LoadRequest): Promise<number> {
  const terms = inputs.every(({ path }) => path) ? undefined : await termsOf(remote, signal);
  return (terms && Math.min((terms.idleSeconds * 1000) / HEARTBEATS_PER_IDLE_TIME, HEARTBEAT_MS_MAX)) || Infinity;
}

async function* inputFrames(chunks: AsyncIterable<Buffer>, heartbeatMs: number): AsyncIterable<Buffer> {
  const reader = new ChunkReader(chunks);
  try {
    for (;;) {
      const chunk = await reader.next(performance.now() + heartbeatMs);
      if (chunk === undefined) return;
      if (chunk === IDLE) yield HEARTBEAT;
      else if (chunk.length > 0) yield frame(chunk);
    }
  } finally {
    reader.close();
  }
}

async function* uploadFrames(
  header: UploadHeader,
  { inputs }: LoadRequest,
  checks: readonly (() => Promise<void>)[],
  heartbeatMs: number,
): AsyncIterable<Buffer> {
  yield frame(Buffer.from(JSON.stringify(header)));
  for (const [index, input] of inputs.entries()) {
    inputs[index + 1]?.prefetch?.();
    yield* inputFrames(input.open(), heartbeatMs);
    await checks[index]();
    yield frame(Buffer.alloc(0));
  }
}

/** The objects in S3 that the server has loaded. With a key, it must see all the inputs to know a retry. */
async function loadedObjects(remote: Remote, dataset: string | undefined, load: LoadRequest): Promise<Set<LoadInput>> {
  const { options, signal } = load;
  const objects = options.key === undefined ? load.inputs.filter(({ version }) => version) : [];
  if (objects.length === 0 || !(await termsOf(remote, signal))) return new Set();
  const header = { dataset, options, inputs: objects.map(({ name, version }) => ({ name, version })) };
  const body = Readable.from([frame(Buffer.from(JSON.stringify(header)))]);
  const response = await send(remote, UPLOAD_PATH, UPLOAD_OBJECTS_TYPE, body, signal);
  const areLoaded = (await json(await expectSuccess(remote.url, response))) as boolean[];
  return new Set(objects.filter((_, index) => areLoaded[index]));
}

/** `definition` is for a server whose store is new. */
export async function upload(
  remote: Remote,
  dataset: string | undefined,
  load: LoadRequest,
  definition?: string,
): Promise<LoadResult> {
  const loaded = await loadedObjects(remote, dataset, load);
  for (const input of loaded) load.onNotice?.(describeSkip(input));
  const result = await uploadAll(
    remote,
    { dataset, definition },
    {
      ...load,
      inputs: load.inputs.filter((input) => !loaded.has(input)),
    },
  );
  return { ...result, skipped: [...Array.from(loaded, ({ name }) => name), ...result.skipped] };
}

async function uploadAll(
  remote: Remote,
  target: Pick<UploadHeader, 'dataset' | 'definition'>,
  load: LoadRequest,
): Promise<LoadResult> {
  const { url } = remote;
  if ((load.options.amend || load.options.expectRemoved !== undefined) && !(await termsOf(remote, load.signal)))
    throw tooOldFor('--amend or --expect-removed');
  const inputs = [];
  const checks = [];
  for (const input of load.inputs) {
    checks.push(await watchForChange(input));
    inputs.push({
      name: input.name,
      sizeBytes: input.sizeBytes,
      senderPath: input.version ? input.name : input.path,
      version: input.version,
      digest: input.path && (await digestOf(input, load.signal)),
    });
  }
  const header = { ...target, options: load.options, keepsGoing: load.onRejected !== undefined, inputs };
  const heartbeatMs = await heartbeatMsFor(remote, load);
  const body = Readable.from(uploadFrames(header, load, checks, heartbeatMs), { objectMode: false });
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
