// The explorer's GraphQL client: queries over HTTP, and subscriptions over server-sent events.
import { createClient, NetworkError } from 'graphql-sse';

/** Relative, so that the page works under a path prefix. */
export const ENDPOINT = 'graphql';

/** Longer than two of a subscription's heartbeats, and than a query may take by default. */
const SILENCE_MS_MAX = 35_000;

export class ApiError extends Error {
  readonly code: string;
  /** True if a retry may succeed: the server is unavailable, or the token is rate-limited. */
  readonly isTransient: boolean;

  constructor(code: string, message: string, status?: number) {
    super(message);
    this.code = code;
    this.isTransient = code === 'UNAVAILABLE' || status === 429;
  }
}

interface Reply {
  readonly data?: unknown;
  readonly errors?: readonly { readonly message: string; readonly extensions?: { readonly code?: unknown } }[];
}

function unreachable(): ApiError {
  return new ApiError('UNAVAILABLE', 'The server cannot be reached. Check that tallyql is running.');
}

/** Extracts the JSON from a response. A rejected subscription wraps it in an SSE event, and a proxy may send none. */
async function replyOf(response: Response): Promise<Reply> {
  try {
    const text = await response.text();
    const reply: Reply = JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1));
    if (reply.data || reply.errors) return reply;
  } catch {
    // Not JSON, so report the HTTP status below.
  }
  const code = response.status === 401 ? 'UNAUTHENTICATED' : 'UNAVAILABLE';
  const message = `The answer (HTTP ${response.status}) is not GraphQL. Check any proxy in front of tallyql.`;
  return { errors: [{ message, extensions: { code } }] };
}

/** Fails once nothing has come for a long time, as when a proxy stops forwarding. */
async function fetchUntilSilent(url: string, init: RequestInit): Promise<Response> {
  const silence = new AbortController();
  let timer: number | undefined;
  const wait = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE_MS_MAX);
  };
  wait();
  const response = await fetch(url, { ...init, signal: AbortSignal.any([silence.signal, init.signal as AbortSignal]) });
  const watched = new TransformStream({
    transform(chunk, stream) {
      wait();
      stream.enqueue(chunk);
    },
    flush: () => clearTimeout(timer),
  });
  return new Response(response.body?.pipeThrough(watched), response);
}

export class Client {
  readonly #headers: Record<string, string>;
  readonly #onUnauthenticated: (error: ApiError) => void;

  constructor(token: string, onUnauthenticated: (error: ApiError) => void) {
    this.#headers = token ? { authorization: `Bearer ${token}` } : {};
    this.#onUnauthenticated = onUnauthenticated;
  }

  get hasToken(): boolean {
    return 'authorization' in this.#headers;
  }

  async request<Data>(query: string, signal: AbortSignal): Promise<Data> {
    const response = await fetchUntilSilent(ENDPOINT, {
      method: 'POST',
      headers: { ...this.#headers, 'content-type': 'application/json' },
      body: JSON.stringify({ query }),
      signal,
    }).catch(() => {
      throw unreachable();
    });
    const reply = await replyOf(response);
    // An abort cuts the body short, which must not be reported as the server's answer.
    signal.throwIfAborted();
    const data = this.#dataOf(reply, response.status);
    if (data instanceof ApiError) throw data;
    return data as Data;
  }

  /** Yields the results of one connection. Errors are yielded too, since a stream can recover when the data changes. */
  async *subscribe<Data>(query: string, signal: AbortSignal): AsyncGenerator<Data | ApiError> {
    // graphql-sse does not retry when a stopping server ends the stream cleanly, so the caller reconnects instead.
    const stream = createClient({ url: ENDPOINT, headers: this.#headers, retryAttempts: 0, fetchFn: fetchUntilSilent });
    signal.addEventListener('abort', stream.dispose);
    try {
      for await (const reply of stream.iterate({ query })) yield this.#dataOf(reply) as Data | ApiError;
    } catch (error) {
      const response = error instanceof NetworkError ? (error.response as Response | undefined) : undefined;
      const reply = response && (await replyOf(response));
      if (!signal.aborted) yield reply ? (this.#dataOf(reply, response.status) as ApiError) : unreachable();
    } finally {
      signal.removeEventListener('abort', stream.dispose);
    }
  }

  #dataOf({ data, errors }: Reply, status?: number): unknown {
    if (!errors?.length) return data;
    const [{ message, extensions }] = errors;
    const error = new ApiError(String(extensions?.code), message, status);
    if (error.code === 'UNAUTHENTICATED') this.#onUnauthenticated(error);
    return error;
  }
}
