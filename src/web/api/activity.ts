// Queries for what is changing the store: loads, corrections and Kafka topics.
import { ApiError, type Client } from './client.js';

/** How many loads, and how many corrections, are listed. */
export const LISTED = 100;
export const POLL_MS = 1000;

export interface Load {
  readonly id: string;
  readonly dataset: string;
  readonly files: readonly string[];
  readonly created: string;
  readonly state: string;
  readonly phase: string | null;
  readonly progress: number | null;
  readonly events: number;
  readonly removed: number | null;
  readonly duplicates: number | null;
  readonly conflicts: number | null;
  readonly rejected: number | null;
  readonly skipped: readonly string[] | null;
  readonly dryRun: boolean | null;
  readonly error: string | null;
}

export interface Change {
  readonly kind: string;
  readonly at: string;
  readonly dataset: string;
  readonly subject: string | null;
  readonly reason: string | null;
  readonly removed: number;
  readonly added: number;
}

export interface Source {
  readonly name: string;
  readonly topic: string;
  readonly dataset: string;
  readonly consuming: boolean;
  readonly error: string | null;
  readonly lag: number | null;
  readonly rejected: number | null;
}

export interface Activity {
  readonly loads: readonly Load[];
  readonly sources: readonly Source[];
}

export const LOADS_FIELD = `loads(first: ${LISTED}) {
  id dataset files created state phase progress events removed duplicates conflicts rejected skipped dryRun error
}`;

export const isActive = ({ state }: Load): boolean => state === 'RUNNING' || state === 'QUEUED';

export function fetchActivity(client: Client, signal: AbortSignal): Promise<Activity> {
  return client.request(`{ ${LOADS_FIELD} sources { name topic dataset consuming error lag rejected } }`, signal);
}

/** Null if the token lacks the scope `admin`. */
export async function fetchChanges(client: Client, signal: AbortSignal): Promise<Change[] | null> {
  const query = `{ changes(first: ${LISTED}) { kind at dataset subject reason removed added } }`;
  try {
    return (await client.request<{ changes: Change[] }>(query, signal)).changes;
  } catch (error) {
    if (error instanceof ApiError && error.code === 'FORBIDDEN') return null;
    throw error;
  }
}
