// Admits the requests of a server that has a secret. Only such a server loads this file and its libraries.
import type { ServerResponse } from 'node:http';
import { type JWTExtendContextFields, useJWT } from '@graphql-yoga/plugin-jwt';
import type { Plugin } from 'graphql-yoga';
import type { JwtPayload } from 'jsonwebtoken';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import { type Limits, orRaise } from '../../model/limits.js';
import { formatCount } from '../../util/errors.js';
import { HttpRefusal, unauthenticated } from '../errors.js';
import type { Caller, ServerContext } from '../graphql/context.js';
import type { Monitor } from '../monitoring/monitor.js';
import { ALGORITHM, Tokens } from './tokens.js';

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

  constructor(secret: string, { tokenRequests }: Limits, monitor: Monitor) {
    this.#tokens = new Tokens(secret);
    this.#requests = new RateLimiterMemory({ points: tokenRequests, duration: WINDOW_SECONDS });
    this.#monitor = monitor;
  }

  /** Refuses a bad token, and counts no request. */
  check(authorization: Header): void {
    this.#tokens.verify(tokenIn(authorization));
  }

  /** `verified` are the token's claims, if Yoga's plugin has accepted it already. */
  async admit(authorization: Header, response: ServerResponse | undefined, verified?: JwtPayload): Promise<Caller> {
    const token = tokenIn(authorization);
    const caller = this.#tokens.callerOf(token, verified ?? this.#tokens.verify(token));
    if (caller.subject !== undefined) this.#monitor.note(response, { subject: caller.subject });
    await this.#requests.consume(caller.tokenId as string).catch(({ msBeforeNext }: RateLimiterRes) => {
      const seconds = Math.ceil(msBeforeNext / 1000);
      const message = `This token has made ${formatCount(this.#requests.points)} requests within a minute. Try again in ${seconds} s, ${orRaise('tokenRequests')}`;
      throw new HttpRefusal(429, 'LIMIT_EXCEEDED', message, { 'retry-after': String(seconds) });
    });
    return caller;
  }

  /** They run after GraphiQL's page has been served, and before a body is read. */
  plugins(): Plugin<object, ServerContext>[] {
    const verifying = useJWT({
      // The plugin hands the key straight to jsonwebtoken, though its type says text.
      signingKeyProviders: [() => this.#tokens.key as unknown as string],
      tokenLookupLocations: [({ request }) => ({ token: tokenIn(request.headers.get('authorization')) })],
      tokenVerification: { algorithms: [ALGORITHM] },
      // Its refusals have neither a code nor a cause, so `admit` makes them.
      reject: { missingToken: false, invalidToken: false },
    });
    const admitting: Plugin<object, ServerContext & { jwt?: JWTExtendContextFields }> = {
      onRequestParse: async ({ request, serverContext: context }) => {
        context.caller = await this.admit(request.headers.get('authorization'), context.res, context.jwt?.payload);
      },
    };
    return [verifying, admitting];
  }
}
