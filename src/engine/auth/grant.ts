// What a caller is allowed to do: its scopes and pins.

export const SCOPES = ['read', 'write', 'admin'] as const;

/** `admin` includes the other two. `write` does not include `read`. */
export type TokenScope = (typeof SCOPES)[number];

/** A pinned value as a client would write it. Each dataset coerces it to the type of its own dimension. */
export type PinValue = string | number | boolean | null;

export interface Pins {
  /** The values that each dimension may have. Neither it nor a list is empty. Several allow only reading. */
  readonly values: ReadonlyMap<string, readonly PinValue[]>;
  /** The 32-byte key that encrypts cursors. All servers of a store share it, and the caller does not know it. */
  readonly cursorKey: Buffer;
}

export interface Grant {
  readonly scopes: readonly TokenScope[];
  /** Confines the caller to the events that have these values. */
  readonly pins?: Pins;
  /** A hash that identifies the token for per-token limits. It cannot be used to authenticate. */
  readonly tokenId?: string;
  /** The token's `sub`. */
  readonly subject?: string;
}

export const FULL_GRANT: Grant = { scopes: ['admin'] };
