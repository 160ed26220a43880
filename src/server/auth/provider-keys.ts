// An identity provider's public keys. jose fetches and parses them. When to fetch is decided here, since its own cache
// fails every token once it is stale and the provider is down, and then fetches for each of them.
import { createRemoteJWKSet, errors, type JWTVerifyGetKey } from 'jose';
import { TallyError } from '../../util/errors.js';

/** How long a key that the provider has withdrawn is still accepted. */
const FRESH_MS = 300_000;
const FETCH_PAUSE_MS = 5000;
const FETCH_MS_MAX = 3000;

export function providerKeys(url: string, onFailure: (error: Error) => void): JWTVerifyGetKey {
  const keys = createRemoteJWKSet(new URL(url), {
    timeoutDuration: FETCH_MS_MAX,
    cacheMaxAge: Infinity,
    cooldownDuration: Infinity,
  });
  let fetchedMs = -Infinity;
  let notBeforeMs = -Infinity;
  let isDown = false;
  let fetching: Promise<void> | undefined;

  function fetchKeys(): Promise<void> | undefined {
    if (fetching || Date.now() < notBeforeMs) return fetching;
    fetching = keys
      .reload()
      .then(
        () => {
          [fetchedMs, isDown] = [Date.now(), false];
        },
        (error) => {
          if (!isDown) onFailure(error);
          [notBeforeMs, isDown] = [Date.now() + FETCH_PAUSE_MS, true];
        },
      )
      .finally(() => {
        fetching = undefined;
      });
    return fetching;
  }

  return async (header, token) => {
    const isStale = Date.now() - fetchedMs > FRESH_MS;
    // Requests do not wait for a provider that is known to be down, unless there are no keys at all.
    if (isStale) await (isDown && keys.jwks() ? void fetchKeys() : fetchKeys());
    if (!keys.jwks())
      throw new TallyError('UNAVAILABLE', "The identity provider's keys cannot be fetched. Try again shortly.");
    try {
      return await keys(header, token);
    } catch (error) {
      if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
      const refetched = isStale ? undefined : fetchKeys();
      if (Date.now() >= notBeforeMs) notBeforeMs = Date.now() + FETCH_PAUSE_MS;
      await refetched;
      return keys(header, token);
    }
  };
}
