import { once, setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { type ExportRequest, exportText } from '../engine/export.js';
import { badInput, TallyError } from '../model/errors.js';
import { describeFailure, isOurFault, STATUS_OF } from './errors.js';
import { serveExplorer } from './explorer.js';
import { limitBody, readBody } from './request-body.js';
import { EXPORT_PATH, UPLOAD_PATH } from './routes.js';
import { checkSameOrigin, isLoopback } from './same-origin.js';
import { handleUpload } from './upload.js';
import { createGraphql, type GraphqlOptions } from './yoga.js';

/** How long requests may take to finish once the server is stopping. */
const DRAIN_MS = 10_000;
const DRAIN_POLL_MS = 20;

function reply(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
}

function explainListenFailure({ code, message }: NodeJS.ErrnoException, host: string, port: number): TallyError {
  return code === 'EADDRINUSE'
    ? new TallyError(
        'UNAVAILABLE',
        `Port ${port} on ${host} is in use. Stop what is using it, or choose another with --port.`,
      )
    : new TallyError(
        'UNAVAILABLE',
        `Cannot listen on ${host}, port ${port} (${code ?? message}). Choose another --host or --port.`,
      );
}

async function readExportRequest(request: IncomingMessage): Promise<ExportRequest> {
  const body = await readBody(request);
  try {
    const asked: ExportRequest = JSON.parse(body.toString());
    if (asked.format === 'csv' || asked.format === 'jsonl') return asked;
  } catch {
    // Refused below, like any other body that is not ours.
  }
  throw badInput('The body must be a JSON object whose format is "csv" or "jsonl".');
}

/** It listens before the store is open, so that a busy port is known at once and `/health` answers during a long start. */
export class HttpServer {
  readonly #server: Server;
  readonly #isLocal: boolean;
  readonly #stopping = new AbortController();
  #api: (GraphqlOptions & { readonly graphql: ReturnType<typeof createGraphql> }) | undefined;

  static async listen(host: string, port: number): Promise<HttpServer> {
    const server = new HttpServer(isLoopback(host));
    try {
      await once(server.#server.listen(port, host), 'listening');
    } catch (error) {
      throw explainListenFailure(error as NodeJS.ErrnoException, host, port);
    }
    return server;
  }

  private constructor(isLocal: boolean) {
    this.#isLocal = isLocal;
    setMaxListeners(0, this.#stopping.signal);
    // An upload may take any time, so only the headers have a deadline.
    this.#server = createServer({ requestTimeout: 0, headersTimeout: 60_000 }, (request, response) => {
      this.#route(request, response).catch((error) => this.#fail(response, error));
    });
  }

  get origin(): string {
    const { address, family, port } = this.#server.address() as AddressInfo;
    return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  }

  /** Makes it ready. */
  serve(options: Omit<GraphqlOptions, 'stopping'>): void {
    this.#api = { ...options, graphql: createGraphql({ ...options, stopping: this.#stopping.signal }) };
  }

  /** Takes no more connections, ends subscriptions, and waits for other requests. */
  async close(): Promise<void> {
    this.#stopping.abort();
    const closed = new Promise((done) => this.#server.close(done));
    const poll = setInterval(() => this.#server.closeIdleConnections(), DRAIN_POLL_MS);
    const deadline = setTimeout(() => this.#server.closeAllConnections(), DRAIN_MS);
    await closed;
    clearInterval(poll);
    clearTimeout(deadline);
  }

  async #route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path] = (request.url ?? '/').split('?', 1);
    if (path === '/health') return reply(response, 200, { status: 'alive' });
    const api = this.#api;
    if (!api || this.#stopping.signal.aborted) {
      response.setHeader('connection', 'close');
      throw new TallyError('UNAVAILABLE', `tallyql is ${api ? 'stopping' : 'starting'}. Try again shortly.`);
    }
    if (path === '/ready') return reply(response, 200, { status: 'ready' });
    checkSameOrigin(request, this.#isLocal);
    if (path === '/graphql' || path === '/graphql/') {
      await limitBody(request);
      await api.graphql(request, response);
    } else if (path === UPLOAD_PATH && request.method === 'POST') {
      await handleUpload(api.engine, request, response);
    } else if (path === EXPORT_PATH && request.method === 'POST') {
      const asked = await readExportRequest(request);
      const text = exportText(api.engine, asked);
      const type = asked.format === 'csv' ? 'text/csv; charset=utf-8' : 'application/jsonl';
      await pipeline(text, response.writeHead(200, { 'content-type': type }));
    } else if (!(await serveExplorer(path, response))) {
      reply(response, 404, { errors: [{ message: 'There is nothing here. The API is at /graphql.' }] });
    }
  }

  #fail(response: ServerResponse, error: unknown): void {
    if (isOurFault(error) && (error instanceof TallyError || !response.destroyed)) this.#api?.onFailure(error);
    const { code, message } = describeFailure(error);
    // Cutting the connection is the only way left to say that what was sent is not whole.
    if (response.headersSent) response.destroy();
    else
      reply(response, code === 'INTERNAL_SERVER_ERROR' ? 500 : STATUS_OF[code], {
        errors: [{ message, extensions: { code } }],
      });
  }
}
