// The HTTP server of `tallyql serve`: listening, readiness and graceful shutdown.
import { once, setMaxListeners } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { TallyError } from '../../util/errors.js';
import { createHandler, type Handler, type HandlerOptions, replyUnready } from './handler.js';

/** How long requests may take to finish once the server is stopping. */
const DRAIN_MS = 10_000;
const DRAIN_POLL_MS = 20;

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

/** Listens before the store opens, so that a busy port fails at once and `/health` answers during a slow start. */
export class HttpServer {
  readonly #server: Server;
  readonly #stopping = new AbortController();
  #handle: Handler = (request, response) => replyUnready(request, response, 'starting');

  static async listen(host: string, port: number): Promise<HttpServer> {
    const server = new HttpServer();
    try {
      await once(server.#server.listen(port, host), 'listening');
    } catch (error) {
      throw explainListenFailure(error as NodeJS.ErrnoException, host, port);
    }
    return server;
  }

  private constructor() {
    setMaxListeners(0, this.#stopping.signal);
    // An upload may take any time, so only the headers have a deadline.
    this.#server = createServer({ requestTimeout: 0, headersTimeout: 60_000 }, (request, response) =>
      this.#handle(request, response),
    );
  }

  get origin(): string {
    const { address, family, port } = this.#server.address() as AddressInfo;
    return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  }

  /** Installs the real handler. Until then, only `/health` succeeds. */
  async serve(options: Omit<HandlerOptions, 'stopping'>): Promise<void> {
    this.#handle = await createHandler({ ...options, stopping: this.#stopping.signal });
  }

  /** Stops accepting connections, ends subscriptions, and waits up to `DRAIN_MS` for other requests. */
  async close(): Promise<void> {
    this.#stopping.abort();
    const closed = new Promise((done) => this.#server.close(done));
    const poll = setInterval(() => this.#server.closeIdleConnections(), DRAIN_POLL_MS);
    const deadline = setTimeout(() => this.#server.closeAllConnections(), DRAIN_MS);
    await closed;
    clearInterval(poll);
    clearTimeout(deadline);
  }
}
