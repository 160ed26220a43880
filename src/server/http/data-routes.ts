// The non-GraphQL routes that reach the store. `handler.ts` authenticates each request, and `Access` authorizes it.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ExportRequest } from '../../engine/admin/export.js';
import type { Access } from '../../engine/auth/access.js';
import type { Limits } from '../../model/limits.js';
import { badInput } from '../../util/errors.js';
import type { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import { GraphqlBody } from '../graphql/body/graphql-body.js';
import type { Subscriptions } from '../graphql/subscriptions.js';
import type { Metrics } from '../monitoring/metrics.js';
import { reply, replyWithStream } from './reply.js';
import { checkBodyType, readBody } from './request-body.js';
import { BACKUP_PATH, EXPORT_PATH, ROLLED_UP_HEADER, UPLOAD_PATH, VERIFY_PATH } from './routes.js';
import { handleUpload, type UploadParts } from './upload.js';

interface RouteParts extends UploadParts {
  readonly metrics: Metrics;
  readonly subscriptions: Subscriptions;
}

interface DataRoute {
  readonly method: 'GET' | 'POST';
  handle(access: Access, request: IncomingMessage, response: ServerResponse, parts: RouteParts): Promise<void>;
}

async function readExportRequest(
  request: IncomingMessage,
  limits: Limits,
  timeSlicer: TimeSlicer,
): Promise<ExportRequest> {
  checkBodyType(request);
  const body = new GraphqlBody(await readBody(request, limits, timeSlicer), timeSlicer);
  try {
    const asked = (await body.json()) as ExportRequest | null;
    if (asked?.format === 'csv' || asked?.format === 'jsonl') return asked;
  } catch (error) {
    // Invalid JSON gets the same error as a wrong format, below.
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw badInput('The body must be a JSON object whose format is "csv" or "jsonl".');
}

async function* startingWith(start: string, rest: AsyncGenerator<string>): AsyncGenerator<string> {
  try {
    yield start;
    yield* rest;
  } finally {
    await rest.return(undefined);
  }
}

async function openExport(access: Access, request: IncomingMessage, response: ServerResponse, limits: Limits) {
  const asked = await readExportRequest(request, limits, access.timeSlicer);
  await access.refreshIfStale();
  const text = access.export(asked, (events) => response.setHeader(ROLLED_UP_HEADER, events));
  // Until its first text, an export may yet be refused.
  const { value: start } = await text.next();
  return {
    text: startingWith(start, text),
    type: asked.format === 'csv' ? 'text/csv; charset=utf-8' : 'application/jsonl',
  };
}

const handleExport: DataRoute['handle'] = async (access, request, response, { limits }) => {
  const { text, type } = await openExport(access, request, response, limits);
  // The body is no longer needed, and a slow reader could keep its share of the memory for hours.
  const { memory } = access.timeSlicer;
  memory.add(-memory.wantedBytes);
  await replyWithStream(response, type, text, limits);
};

const handleBackup: DataRoute['handle'] = async (access, request, response, { limits }) => {
  checkBodyType(request);
  await replyWithStream(response, 'application/octet-stream', access.backUp(), limits);
};

const handleVerify: DataRoute['handle'] = async (access, request, response) => {
  checkBodyType(request);
  reply(response, 200, await access.verify());
};

const handleMetrics: DataRoute['handle'] = async (access, _request, response, { metrics, subscriptions }) => {
  const text = await metrics.render(access.stats(), subscriptions.open);
  response.writeHead(200, { 'content-type': metrics.contentType }).end(text);
};

export const DATA_ROUTES: ReadonlyMap<string, DataRoute> = new Map([
  [UPLOAD_PATH, { method: 'POST', handle: handleUpload }],
  [EXPORT_PATH, { method: 'POST', handle: handleExport }],
  [BACKUP_PATH, { method: 'POST', handle: handleBackup }],
  [VERIFY_PATH, { method: 'POST', handle: handleVerify }],
  ['/metrics', { method: 'GET', handle: handleMetrics }],
]);
