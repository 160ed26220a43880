// Issues our own tokens, which are signed with a shared secret, and verifies those and an identity provider's.
import { createHmac, hash, randomUUID } from 'node:crypto';
import { decodeProtectedHeader, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify, SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import type { PinValue, TokenScope } from '../../engine/auth/grant.js';
import { forbidden } from '../../engine/auth/pin.js';
import { TallyError } from '../../util/errors.js';
import { tokenExpired, unauthenticated } from '../errors.js';
import type { Caller } from '../graphql/context.js';
import { ownPermissions, providerPermissions } from './claims.js';
import { providerKeys } from './provider-keys.js';
import { checkTokenOptions, pinClaimsOf, type TokenOptions } from './token-options.js';

const OWN_ALGORITHM = 'HS256';
/** Ed25519 is the newer name of EdDSA. */
const PROVIDER_ALGORITHMS = ['RS256', 'ES256', 'EdDSA', 'Ed25519'];
const CLOCK_SKEW_SECONDS = 30;
const EXP_MAX = Date.UTC(10_000, 0) / 1000;
/** Verifying a signature takes longer than a light query. */
const VERIFIED = { ttl: 10_000, maxSize: 8 * 2 ** 20 };

export interface TokenRequest {
  readonly scopes: readonly TokenScope[];
  readonly pins?: Readonly<Record<string, PinValue>>;
  readonly expiresMs?: number;
  readonly subject?: string;
}

export function issueToken(jwtSecret: string, { scopes, pins, expiresMs, subject }: TokenRequest): Promise<string> {
  checkTokenOptions({ jwtSecret });
  const expiry = expiresMs === undefined ? {} : { exp: Math.ceil(expiresMs / 1000) };
  // Without `jti`, two tokens issued in the same second would be identical and share their limits.
  return new SignJWT({ scope: scopes.join(' '), pin: pins, sub: subject, jti: randomUUID(), ...expiry })
    .setProtectedHeader({ alg: OWN_ALGORITHM, typ: 'JWT' })
    .setIssuedAt()
    .sign(Buffer.from(jwtSecret));
}

export const cursorKeyOf = (secret: string): Buffer => createHmac('sha256', secret).update('tallyql cursors').digest();

function algorithmOf(token: string): string | undefined {
  try {
    return decodeProtectedHeader(token).alg;
  } catch {
    return undefined;
  }
}

/** No message quotes the token. */
function explain(error: unknown, isOwn: boolean): unknown {
  if (error instanceof TallyError) return error;
  if (error instanceof errors.JWTExpired)
    return tokenExpired(new Date(Number(error.payload.exp) * 1000).getTime() || 0);
  const claim = error instanceof errors.JWTClaimValidationFailed ? error.claim : undefined;
  if (claim === 'nbf') return unauthenticated('The token is not valid yet. Check the clocks.');
  if (isOwn)
    return unauthenticated(
      `The token is not a JWT signed with this server's secret by ${OWN_ALGORITHM}. Get one from tallyql token.`,
    );
  if (claim === 'iss' || claim === 'aud')
    return unauthenticated(
      `The token's "${claim}" is not this server's --jwt-${claim === 'iss' ? 'issuer' : 'audience'}. Get an access token for this API.`,
    );
  if (claim) return unauthenticated(`The token has no valid "${claim}". Have the identity provider set it.`);
  return unauthenticated(
    "The token is not a JWT signed with one of the identity provider's keys by RS256, ES256 or EdDSA. Sign in again.",
  );
}

export class Tokens {
  readonly #options: TokenOptions;
  readonly #pinClaims: ReadonlyMap<string, string>;
  readonly #cursorKey: Buffer;
  readonly #providerKeys: JWTVerifyGetKey | undefined;
  readonly #verified = new LRUCache<string, Caller>({
    ...VERIFIED,
    sizeCalculation: (_, token) => 1000 + token.length,
  });

  constructor(options: TokenOptions, cursorKey: Buffer, onKeysFailure: (error: Error) => void) {
    this.#options = options;
    this.#pinClaims = pinClaimsOf(options);
    this.#cursorKey = cursorKey;
    this.#providerKeys = options.jwksUrl === undefined ? undefined : providerKeys(options.jwksUrl, onKeysFailure);
  }

  /** Rejects unless the token is valid now. */
  async callerOf(token: string): Promise<Caller> {
    const known = this.#verified.get(token);
    if (known && Date.now() < (known.expiresMs ?? Infinity)) return known;
    // Each kind is verified only with its own keys and algorithms, whatever the token says.
    const isOwn =
      !this.#providerKeys || (this.#options.jwtSecret !== undefined && algorithmOf(token) === OWN_ALGORITHM);
    const claims = await this.#verify(token, isOwn).catch((error) => Promise.reject(explain(error, isOwn)));
    const { scopes, pins: values } = isOwn ? ownPermissions(claims) : providerPermissions(claims, this.#pinClaims);
    // An `exp` given in milliseconds by mistake would make a token that never expires.
    if ((claims.exp ?? 0) > EXP_MAX)
      throw unauthenticated('The token\'s "exp" is past the year 9999. Give it in seconds, not milliseconds.');
    if (this.#options.requirePin && !values && !scopes.includes('admin'))
      throw forbidden('This server takes only tokens that have a pin or the scope admin. Get one that has.');
    const caller = {
      scopes,
      pins: values && { values, cursorKey: this.#cursorKey },
      tokenId: hash('sha256', token, 'base64url'),
      subject: typeof claims.sub === 'string' ? claims.sub : undefined,
      expiresMs: claims.exp === undefined ? undefined : (claims.exp + (isOwn ? 0 : CLOCK_SKEW_SECONDS)) * 1000,
    };
    this.#verified.set(token, caller);
    return caller;
  }

  async #verify(token: string, isOwn: boolean): Promise<JWTPayload> {
    const { jwtSecret = '', jwtIssuer = '', jwtAudience = '' } = this.#options;
    const verifying = isOwn
      ? jwtVerify(token, Buffer.from(jwtSecret), { algorithms: [OWN_ALGORITHM] })
      : jwtVerify(token, this.#providerKeys as JWTVerifyGetKey, {
          algorithms: PROVIDER_ALGORITHMS,
          issuer: jwtIssuer,
          audience: jwtAudience,
          requiredClaims: ['exp'],
          clockTolerance: CLOCK_SKEW_SECONDS,
        });
    return (await verifying).payload;
  }
}
