// Talks to a running server. It uses `node:http`, since `fetch` neither answers during an upload nor waits for long.
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { ExecutionResult } from 'graphql';
import { digestOf, watchForChange } from '../ingest/load/content.js';
import type { LoadRequest, LoadResult } from '../ingest/load/request.js';
import { badInput, type ErrorCode, quote, TallyError } from '../model/errors.js';
import { UPLOAD_PATH } from '../server/routes.js';
import { frame, UPLOAD_TYPE, type UploadHeading, type UploadReport } from '../server/upload-format.js';
import type { StoreFlags } from './flags.js';

const JSON_TYPE = 'application/json';

export interface Remote {
  readonly url: string;
  readonly token?: string;
}

/** The server that the flags name, if they name one. */
export function remoteOf({ url, token }: StoreFlags): Remote | undefined {
  return url ? { url, token } : undefined;
}

function credentials(token: string | undefined): { authorization?: string } {
  if (token === undefined) return {};
  const bare = token.trim().replace(/^Bearer +/i, '');
  if (/^[\w.-]+$/.test(bare)) return { authorization: `Bearer ${bare}` };
  throw badInput('--token is not a token. Give the line that tallyql token prints.');
}

/** The server's address may be given with or without `/graphql`. */
function endpoint(url: string, path: string): URL {
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw badInput(`--url ${quote(url)} is not an address. Write it like http://127.0.0.1:4000.`);
  const target = new URL(url);
  target.pathname = target.pathname.replace(/(\/graphql)?\/?$/, path);
  return target;
}

export function connectionLost(url: string, error: unknown): TallyError {
  if (error instanceof TallyError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  return new TallyError(
    'UNAVAILABLE',
    `No answer from ${new URL(url).origin} (${code ?? message}). Check that tallyql serves there, and run this again.`,
  );
}

function send(
  { url, token }: Remote,
  path: string,
  type: string,
  body: Readable,
  signal?: AbortSignal,
): Promise<IncomingMessage> {
  const target = endpoint(url, path);
  return new Promise((resolve, reject) => {
    const options = {
      method: 'POST',
      headers: { 'content-type': type, accept: JSON_TYPE, ...credentials(token) },
      signal,
      agent: false,
    };
    const request = (target.protocol === 'https:' ? httpsRequest : httpRequest)(target, options, resolve);
    request.on('error', (error) => reject(signal?.aborted ? signal.reason : connectionLost(url, error)));
    body.on('error', (error) => request.destroy(error)).pipe(request);
  });
}

async function readResult(url: string, response: IncomingMessage): Promise<ExecutionResult> {
  if (response.headers['content-type']?.includes('json')) return JSON.parse(await text(response));
  response.destroy();
  throw new TallyError(
    'UNAVAILABLE',
    `${new URL(url).origin} answered with status ${response.statusCode}, and not as tallyql does. Check --url.`,
  );
}

/** The data of a result, or its first error. */
export function dataOf<Data>({ data, errors }: ExecutionResult): Data {
  if (errors?.length) throw new TallyError(errors[0].extensions?.code as ErrorCode, errors[0].message);
  return data as Data;
}

async function expectSuccess(url: string, response: IncomingMessage): Promise<IncomingMessage> {
  if (response.statusCode === 200) return response;
  dataOf(await readResult(url, response));
  throw new TallyError(
    'UNAVAILABLE',
    `${new URL(url).origin} answered with status ${response.statusCode}. Check --url.`,
  );
}

export async function askServer(remote: Remote, query: string, variables?: unknown): Promise<ExecutionResult> {
  return readResult(
    remote.url,
    await send(remote, '/graphql', JSON_TYPE, Readable.from(JSON.stringify({ query, variables }))),
  );
}

export async function download(remote: Remote, path: string, body: object): Promise<IncomingMessage> {
  return expectSuccess(remote.url, await send(remote, path, JSON_TYPE, Readable.from(JSON.stringify(body))));
}

async function* uploadFrames(
  heading: UploadHeading,
  { inputs }: LoadRequest,
  checks: readonly (() => Promise<void>)[],
): AsyncIterable<Buffer> {
  yield frame(Buffer.from(JSON.stringify(heading)));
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
  const heading = { dataset, options: load.options, keepsGoing: load.onRejected !== undefined, inputs };
  const body = Readable.from(uploadFrames(heading, load, checks), { objectMode: false });
  const response = await send(remote, UPLOAD_PATH, UPLOAD_TYPE, body, load.signal);
  const { socket } = response;
  try {
    const lines = createInterface({ input: await expectSuccess(url, response) });
    // Hanging up after the last line aborts the response, when the loop no longer listens for errors.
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
