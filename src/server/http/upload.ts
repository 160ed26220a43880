// The `/load` route, which receives the files of `tallyql load --url` and reports on their load.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Access } from '../../engine/auth/access.js';
import type { Limits } from '../../model/limits.js';
import { describeFailure } from '../errors.js';
import { reply } from './reply.js';
import { Spool } from './spool.js';
import { UploadBody } from './upload-body.js';
import {
  notAnUpload,
  senderLeft,
  UPLOAD_OBJECTS_TYPE,
  UPLOAD_TERMS_TYPE,
  UPLOAD_TYPE,
  type UploadTerms,
} from './upload-format.js';
import { UploadReporter } from './upload-reporter.js';

const PROXY_HEADERS = ['via', 'forwarded', 'x-forwarded-for', 'x-forwarded-proto', 'x-real-ip'];

/**
 * Whether the request is just as the command sends it. nginx adds no header by default, but it replaces `Connection`,
 * and gives a length to a body that it has buffered. A wrong "no" only delays progress; a wrong "yes" stalls the upload.
 */
function isDirect({ headers }: IncomingMessage): boolean {
  return (
    headers.connection === 'keep-alive' &&
    headers['transfer-encoding'] === 'chunked' &&
    !PROXY_HEADERS.some((name) => name in headers)
  );
}

/** Runs a load while its files arrive. The load is cancelled if the client disconnects. */
export async function handleUpload(
  access: Access,
  request: IncomingMessage,
  response: ServerResponse,
  { limits }: { readonly limits: Limits },
): Promise<void> {
  const submit = access.loader();
  const type = request.headers['content-type'];
  if (type === UPLOAD_TERMS_TYPE)
    return reply(response, 200, { idleSeconds: limits.idleSeconds } satisfies UploadTerms);
  if (type !== UPLOAD_TYPE && type !== UPLOAD_OBJECTS_TYPE) throw notAnUpload();
  const ended = new AbortController();
  response.once('close', () => ended.abort(senderLeft()));
  const body = new UploadBody(request, limits, ended.signal);
  const header = await body.readHeader();
  if (type === UPLOAD_OBJECTS_TYPE)
    return reply(response, 200, await access.areLoaded(header.dataset, header.inputs, header.options));
  const { outcome, scratchRoot } = submit(header.dataset, {
    inputs: body.inputsOf(header),
    options: header.options,
    signal: ended.signal,
    onNotice: (notice) => reporter.notice(notice),
    onRejected: header.keepsGoing ? (rejected) => reporter.rejected(rejected) : undefined,
    onProgress: (progress) => reporter.progress(progress),
  });
  const reporter = new UploadReporter(response, new Spool(scratchRoot), limits);
  const received = new Spool(scratchRoot);
  // nginx stops sending a body once the response begins, and gives up on a server that neither reads nor answers. So
  // through a proxy the body is read at once, even while the load is queued, and the response begins after it.
  if (isDirect(request)) reporter.start();
  else void body.receiveInto(received, header).then(() => reporter.start());
  const last = await outcome.then(
    (result) => ({ result }),
    (error) => ({ error: describeFailure(error) }),
  );
  ended.abort();
  await received.discard();
  await reporter.end(last);
}
