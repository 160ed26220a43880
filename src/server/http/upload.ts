// The `/load` route, which receives the files of `tallyql load --url` and reports on their load.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Access } from '../../engine/auth/access.js';
import type { Limits } from '../../model/limits.js';
import { checkApiNames } from '../../model/schema/api-names.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { defaultDataset, parseDefinition } from '../../model/schema/definition.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { describeFailure } from '../errors.js';
import { reply } from './reply.js';
import type { Uploads } from './served-api.js';
import { Spool } from './spool.js';
import { UploadBody } from './upload-body.js';
import {
  notAnUpload,
  senderLeft,
  UPLOAD_OBJECTS_TYPE,
  UPLOAD_TERMS_TYPE,
  UPLOAD_TYPE,
  type UploadHeader,
  type UploadTerms,
} from './upload-format.js';
import { UploadReporter } from './upload-reporter.js';

export interface UploadParts {
  readonly limits: Limits;
  readonly uploads: Uploads;
}

const DEFINITION_CHARACTERS_MAX = 1_000_000;
const DATASET_NOT_TAKEN =
  'The server did not take the inferred dataset: another writer came first, or its log has the cause. The files are loaded into the one that it has.';
const CANNOT_INFER =
  'A server cannot infer a dataset if its store is shared, if it reads Kafka, or if an application has mounted it. ' +
  'For files with other columns, start it with the definition that tallyql inspect prints (--schema).';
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

/** Refuses what could not be served, before the running engine is stopped for it. */
function datasetOf({ definition, options }: UploadHeader): Dataset | undefined {
  if (definition === undefined || options.dryRun) return undefined;
  if (typeof definition !== 'string') throw notAnUpload();
  if (definition.length > DEFINITION_CHARACTERS_MAX) {
    throw limitExceeded(
      `The inferred definition has more than ${formatCount(DEFINITION_CHARACTERS_MAX)} characters. Start the server with --schema.`,
    );
  }
  const datasets = parseDefinition(definition, 'The inferred definition');
  if (datasets.length > 1 || datasets[0].name !== defaultDataset().name) throw notAnUpload();
  checkApiNames(datasets);
  return datasets[0];
}

/** Runs a load while its files arrive. The load is cancelled if the client disconnects. */
export async function handleUpload(
  access: Access,
  request: IncomingMessage,
  response: ServerResponse,
  { limits, uploads }: UploadParts,
): Promise<void> {
  // Whoever may load may also bring the dataset, so this refuses both before anything is read.
  access.loader();
  const type = request.headers['content-type'];
  if (type === UPLOAD_TERMS_TYPE) {
    const terms: UploadTerms = { idleSeconds: limits.idleSeconds, isNew: uploads.takesDataset() || undefined };
    return reply(response, 200, terms);
  }
  if (type !== UPLOAD_TYPE && type !== UPLOAD_OBJECTS_TYPE) throw notAnUpload();
  const ended = new AbortController();
  response.once('close', () => ended.abort(senderLeft()));
  const body = new UploadBody(request, limits, ended.signal);
  const header = await body.readHeader();
  if (type === UPLOAD_OBJECTS_TYPE)
    return reply(response, 200, await access.areLoaded(header.dataset, header.inputs, header.options));
  await uploads.run(datasetOf(header), async (current, isPassedOver) => {
    const { outcome, scratchRoot } = current.loader()(header.dataset, {
      inputs: body.inputsOf(header),
      options: header.options,
      signal: ended.signal,
      onNotice: (notice) => reporter.notice(notice),
      onRejected: header.keepsGoing ? (rejected) => reporter.rejected(rejected) : undefined,
      onProgress: (progress) => reporter.progress(progress),
    });
    const reporter = new UploadReporter(response, new Spool(scratchRoot), limits);
    if (isPassedOver) reporter.notice(DATASET_NOT_TAKEN);
    const received = new Spool(scratchRoot);
    // nginx stops sending a body once the response begins, and gives up on a server that neither reads nor answers. So
    // through a proxy the body is read at once, even while the load is queued, and the response begins after it.
    if (isDirect(request)) reporter.start();
    else void body.receiveInto(received, header).then(() => reporter.start());
    const last = await outcome.then(
      (result) => ({ result }),
      (error) => ({ error: describeFailure(error) }),
    );
    if ('error' in last && last.error.code === 'BAD_USER_INPUT' && uploads.isNew() && !uploads.takesDataset())
      reporter.notice(CANNOT_INFER);
    ended.abort();
    await received.discard();
    await reporter.end(last);
  });
}
