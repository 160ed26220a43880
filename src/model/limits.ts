/** The limits that an operator may change. Plain data, so that it can be sent to a worker. */
export interface Limits {
  readonly mutationEvents: number;
  /** Loads that are running or waiting. */
  readonly openLoads: number;
}

export const DEFAULT_LIMITS: Limits = {
  mutationEvents: 100_000,
  openLoads: 100,
};
