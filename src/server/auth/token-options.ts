// The settings that say which tokens a server accepts, and their validation, which loads no library.
import { badInput, quote } from '../../util/errors.js';
import { isLoopback } from './origins.js';

/** The hash size, as RFC 7518 requires. Anyone who holds a token could brute-force a shorter secret offline. */
const SECRET_BYTES_MIN = 32;

export interface TokenOptions {
  readonly jwtSecret?: string | undefined;
  readonly jwksUrl?: string | undefined;
  readonly jwtIssuer?: string | undefined;
  readonly jwtAudience?: string | undefined;
  /** Each as `dimension=claim`. */
  readonly pinClaim?: readonly string[] | undefined;
  readonly requirePin?: boolean | undefined;
}

export const needsToken = ({ jwtSecret, jwksUrl }: TokenOptions): boolean =>
  jwtSecret !== undefined || jwksUrl !== undefined;

/** The claim for each dimension. */
export function pinClaimsOf({ pinClaim = [] }: TokenOptions): Map<string, string> {
  const claims = new Map<string, string>();
  for (const pair of pinClaim) {
    const [, dimension, claim] = /^\s*([A-Za-z_]\w*)\s*=\s*(\S+)\s*$/.exec(pair) ?? [];
    if (!dimension || claims.has(dimension))
      throw badInput(
        `--pin-claim ${quote(pair)} does not give a dimension its one claim. Write it like customer=org_id.`,
      );
    claims.set(dimension, claim);
  }
  return claims;
}

export function checkTokenOptions(options: TokenOptions): void {
  const { jwtSecret, jwksUrl, jwtIssuer, jwtAudience, requirePin } = options;
  if (jwtSecret !== undefined && Buffer.byteLength(jwtSecret) < SECRET_BYTES_MIN)
    throw badInput(`The JWT secret is shorter than ${SECRET_BYTES_MIN} bytes. Make one with: openssl rand -hex 32`);
  if (requirePin && !needsToken(options))
    throw badInput('--require-pin is about tokens, and none is needed. Give --jwks-url or --jwt-secret too.');
  const hasPinClaims = pinClaimsOf(options).size > 0;
  if (jwksUrl === undefined) {
    if (!jwtIssuer && !jwtAudience && !hasPinClaims) return;
    throw badInput(
      "--jwt-issuer, --jwt-audience and --pin-claim apply only to a provider's tokens. Give --jwks-url too.",
    );
  }
  const url = URL.canParse(jwksUrl) ? new URL(jwksUrl) : undefined;
  if (url?.protocol !== 'https:' && !(url?.protocol === 'http:' && isLoopback(url.hostname.replace(/^\[|\]$/g, ''))))
    throw badInput("--jwks-url must begin with https://, or with http:// on loopback. Copy the provider's jwks_uri.");
  if (!jwtIssuer || !jwtAudience)
    throw badInput(
      "--jwks-url needs --jwt-issuer and --jwt-audience, or another service's tokens would pass. Give both.",
    );
}
