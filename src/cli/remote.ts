// The HTTP client for `--url`. It uses `node:http`, because `fetch` cannot read a response during an upload and times
// out on long requests.
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { ExecutionResult } from 'graphql';
import { badInput, type ErrorCode, quote, TallyError } from '../util/errors.js';
import type { StoreFlags } from './flags/store-flags.js';

const JSON_TYPE = 'application/json';

export interface Remote {
  readonly url: string;
  readonly token?: string;
}

/** The server given by `--url`, if any. */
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

export function send(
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
      // With `connection: close`, a server that rejects an upload would hang up before its error could be read.
      headers: { 'content-type': type, accept: JSON_TYPE, connection: 'keep-alive', ...credentials(token) },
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

/** Returns a result's data, or throws its first error. */
export function dataOf<Data>({ data, errors }: ExecutionResult): Data {
  if (errors?.length) throw new TallyError(errors[0].extensions?.code as ErrorCode, errors[0].message);
  return data as Data;
}

export async function expectSuccess(url: string, response: IncomingMessage): Promise<IncomingMessage> {
  if (response.statusCode === 200) return response;
  dataOf(await readResult(url, response));
  throw new TallyError(
    'UNAVAILABLE',
    `${new URL(url).origin} answered with status ${response.statusCode}. Check --url.`,
  );
}

export async function queryServer(remote: Remote, query: string, variables?: unknown): Promise<ExecutionResult> {
  return readResult(
    remote.url,
    await send(remote, '/graphql', JSON_TYPE, Readable.from(JSON.stringify({ query, variables }))),
  );
}

export async function download(remote: Remote, path: string, body: object): Promise<IncomingMessage> {
  return expectSuccess(remote.url, await send(remote, path, JSON_TYPE, Readable.from(JSON.stringify(body))));
}
