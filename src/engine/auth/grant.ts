// What a caller is allowed.

export const SCOPES = ['read', 'write', 'admin'] as const;

/** `admin` includes the other two. `write` does not include `read`. */
export type TokenScope = (typeof SCOPES)[number];

/** As a client would give it. Each dataset reads it as the type of its own dimension. */
export type PinValue = string | number | boolean | null;

export interface Pins {
  /** By dimension. There is at least one. */
  readonly values: ReadonlyMap<string, PinValue>;
  /** 32 bytes that the caller does not know, and that all servers of a store share. */
  readonly cursorKey: Buffer;
}

export interface Grant {
  readonly scopes: readonly TokenScope[];
  /** Confines the caller to the events that have these values. */
  readonly pins?: Pins;
}

export const FULL_GRANT: Grant = { scopes: ['admin'] };
