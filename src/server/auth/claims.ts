// Reads what a verified token allows. Our own have these claims:
//
//   { scope: "read write", pin?: { userId: 5 }, exp?: seconds, sub?: "a name for the log" }
import type { JWTPayload } from 'jose';
import { type Pins, type PinValue, SCOPES, type TokenScope } from '../../engine/auth/grant.js';
import { formatCount, quote } from '../../util/errors.js';
import { unauthenticated } from '../errors.js';

const PROVIDER_SCOPE_PREFIX = 'tallyql:';
const PIN_VALUES_MAX = 1000;

export interface Permissions {
  readonly scopes: readonly TokenScope[];
  readonly pins: Pins['values'] | undefined;
}

const scopesIn = ({ scope }: JWTPayload): string[] =>
  [scope].flat().flatMap((text) => (typeof text === 'string' ? text.split(/[\s,]+/) : []));

/** Rejects an empty `pin`: it is what `{ userId: undefined }` serializes to, and must not grant full access. */
function readPins(claims: JWTPayload): Map<string, PinValue[]> | undefined {
  const { pin } = claims;
  if ('pins' in claims) throw unauthenticated('The token has the claim "pins", which pins nothing. Name it "pin".');
  if (pin === undefined) return undefined;
  const entries =
    typeof pin === 'object' && pin !== null && !Array.isArray(pin) ? Object.entries<PinValue>(pin as never) : [];
  if (entries.length > 0 && entries.every(([, value]) => value === null || typeof value !== 'object'))
    return new Map(entries.map(([name, value]) => [name, [value]]));
  throw unauthenticated(
    'The token\'s "pin" must give one value for each of one or more dimensions, as in {"userId": 5}.',
  );
}

/** Unknown scopes are ignored. */
export function ownPermissions(claims: JWTPayload): Permissions {
  const named = scopesIn(claims);
  return { scopes: SCOPES.filter((scope) => named.includes(scope)), pins: readPins(claims) };
}

/** A name with dots is a path, unless a claim has that very name, as one in a URL's form does. */
function claimAt(claims: JWTPayload, name: string): unknown {
  const step = (outer: unknown, key: string): unknown =>
    typeof outer === 'object' && outer && Object.hasOwn(outer, key) ? (outer as JWTPayload)[key] : undefined;
  return step(claims, name) ?? name.split('.').reduce(step, claims);
}

function pinValuesOf(claims: JWTPayload, name: string): PinValue[] {
  const values = [claimAt(claims, name)].flat();
  const isValue = (value: unknown): value is PinValue =>
    typeof value === 'string' ? value.trim() !== '' : typeof value === 'boolean' || Number.isSafeInteger(value);
  if (values.length > 0 && values.length <= PIN_VALUES_MAX && values.every(isValue)) return values;
  throw unauthenticated(
    `The token's claim ${quote(name)} says whose events it may see, and must be a value or a list of up to ${formatCount(PIN_VALUES_MAX)}. Have the identity provider add it.`,
  );
}

/** `pinClaims` has the claim for each dimension. */
export function providerPermissions(claims: JWTPayload, pinClaims: ReadonlyMap<string, string>): Permissions {
  const named = scopesIn(claims);
  const pins = new Map(readPins(claims));
  for (const [dimension, claim] of pinClaims) pins.set(dimension, pinValuesOf(claims, claim));
  return {
    scopes: SCOPES.filter((scope) => scope === 'read' || named.includes(PROVIDER_SCOPE_PREFIX + scope)),
    pins: pins.size > 0 ? pins : undefined,
  };
}
