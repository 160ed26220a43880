// Authenticates and rate-limits requests. Imported lazily, so a server that takes no tokens never loads its libraries.
import type { ServerResponse } from 'node:http';
import type { Plugin } from 'graphql-yoga';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import { type Limits, raiseLimitHint } from '../../model/limits.js';
import { formatCount } from '../../util/errors.js';
import { HttpRefusal, unauthenticated } from '../errors.js';
import type { Caller, ServerContext } from '../graphql/context.js';
import type { Monitor } from '../monitoring/monitor.js';
import type { TokenOptions } from './token-options.js';
import { cursorKeyOf, Tokens } from './tokens.js';

const WINDOW_SECONDS = 60;

type Header = string | null | undefined;

function tokenIn(authorization: Header): string {
  const token = authorization?.match(/^Bearer +(\S+)$/i)?.[1];
  if (token) return token;
  throw unauthenticated('This server needs a token. Send "Authorization: Bearer TOKEN", or give the command --token.');
}

export class Authenticator {
  readonly #tokens: Tokens;
  readonly #requests: RateLimiterMemory;
  readonly #monitor: Monitor;

  /** `storedKey` gives the key for cursors, which is needed if there is no secret to derive it from. */
  static async open(
    options: TokenOptions,
    storedKey: () => Promise<Buffer>,
    limits: Limits,
    monitor: Monitor,
  ): Promise<Authenticator> {
    const { jwtSecret } = options;
    const cursorKey = jwtSecret === undefined ? await storedKey() : cursorKeyOf(jwtSecret);
    const tokens = new Tokens(options, cursorKey, (error) => monitor.onKeysFailure(error));
    return new Authenticator(tokens, limits, monitor);
  }

  private constructor(tokens: Tokens, { tokenRequests }: Limits, monitor: Monitor) {
    this.#tokens = tokens;
    this.#requests = new RateLimiterMemory({ points: tokenRequests, duration: WINDOW_SECONDS });
    this.#monitor = monitor;
  }

  /** Identifies the caller and applies its rate limit. */
  async authenticate(authorization: Header, response: ServerResponse | undefined): Promise<Caller> {
    const caller = await this.#tokens.callerOf(tokenIn(authorization));
    if (caller.subject !== undefined) this.#monitor.note(response, { subject: caller.subject });
    await this.#requests.consume(caller.tokenId as string).catch(({ msBeforeNext }: RateLimiterRes) => {
      const seconds = Math.ceil(msBeforeNext / 1000);
      const message = `This token has made ${formatCount(this.#requests.points)} requests within a minute. Try again in ${seconds} s, ${raiseLimitHint('tokenRequests')}`;
      throw new HttpRefusal(429, 'LIMIT_EXCEEDED', message, { 'retry-after': String(seconds) });
    });
    return caller;
  }

  /** For a request that the route has not authenticated, such as a GET. It runs after GraphiQL's page is served. */
  plugin(): Plugin<object, ServerContext> {
    return {
      onRequestParse: async ({ request, serverContext: context }) => {
        context.caller ??= await this.authenticate(request.headers.get('authorization'), context.res);
      },
    };
  }
}
