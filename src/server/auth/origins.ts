// Host and Origin checks and CORS, which protect against cross-site requests and DNS rebinding.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isIP } from 'node:net';
import { badInput, quote, TallyError } from '../../util/errors.js';

const PREFLIGHT_HEADERS = {
  'access-control-allow-methods': 'GET, POST',
  'access-control-allow-headers': 'authorization, content-type',
  'access-control-max-age': '600',
};

export interface OriginOptions {
  /** Origins whose pages may call the server, such as `https://app.example.com`. With a secret, `*` means all. */
  readonly corsOrigins?: readonly string[];
  /** The server's host names, as behind a proxy. Each includes its port unless that is the default. */
  readonly allowedHosts?: readonly string[];
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}

function readOrigin(text: string, needsToken: boolean): string {
  if (text === '*' && needsToken) return text;
  if (text === '*')
    throw badInput('--cors-origin * would let any web page change the data. List the origins, or set --jwt-secret.');
  const url = /^https?:\/\/[^*]+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (url?.pathname === '/') return url.origin;
  throw badInput(`--cors-origin ${quote(text)} is not an origin. Write it like https://app.example.com.`);
}

function readHost(text: string): URL {
  if (/^[\w.-]+(:\d+)?$/.test(text) && URL.canParse(`http://${text}`)) return new URL(`http://${text}`);
  throw badInput(`--allow-host ${quote(text)} is not a host name. Write it like counts.example.com.`);
}

export class OriginPolicy {
  readonly #corsOrigins: ReadonlySet<string>;
  readonly #ownOrigins: ReadonlySet<string>;
  readonly #names: ReadonlySet<string>;
  readonly #needsToken: boolean;
  /** The last Host header that passed. Nearly all requests send the same one, so it is not checked again. */
  #lastGoodHost: string | undefined;

  constructor({ corsOrigins = [], allowedHosts = [] }: OriginOptions, needsToken: boolean) {
    const hosts = allowedHosts.map(readHost);
    this.#corsOrigins = new Set(corsOrigins.map((origin) => readOrigin(origin, needsToken)));
    this.#ownOrigins = new Set(hosts.flatMap(({ origin, host }) => [origin, new URL(`https://${host}`).origin]));
    this.#names = new Set(['localhost', ...hosts.map(({ hostname }) => hostname)]);
    this.#needsToken = needsToken;
  }

  /** Throws for a disallowed host or origin, and sets CORS headers. Returns false if it has answered a preflight. */
  admit({ method, headers: { origin, host = '' } }: IncomingMessage, response: ServerResponse): boolean {
    // DNS rebinding makes a hostile page same-origin, so check the Host header unless a token is required anyway.
    if (!this.#needsToken && host !== this.#lastGoodHost) this.#lastGoodHost = this.#checkHost(host);
    if (this.#corsOrigins.size > 0) response.setHeader('vary', 'origin');
    if (
      origin === undefined ||
      origin === `http://${host}` ||
      origin === `https://${host}` ||
      this.#ownOrigins.has(origin)
    )
      return true;
    if (!this.#corsOrigins.has(origin) && !this.#corsOrigins.has('*')) {
      throw new TallyError(
        'FORBIDDEN',
        'Pages from other origins may not use this server. Call it from your backend, or list the origin in --cors-origin.',
      );
    }
    response.setHeader('access-control-allow-origin', origin).setHeader('access-control-expose-headers', 'retry-after');
    if (method === 'OPTIONS') response.writeHead(204, PREFLIGHT_HEADERS).end();
    return method !== 'OPTIONS';
  }

  #checkHost(host: string): string {
    const name = host.replace(/:\d+$/, '').toLowerCase();
    if (this.#names.has(name) || name.endsWith('.localhost') || name.startsWith('[') || isIP(name)) return host;
    throw new TallyError(
      'FORBIDDEN',
      `This server has no secret, so it answers only to "localhost" and its address. Use one of those, or list ${quote(name)} in --allow-host.`,
    );
  }
}
