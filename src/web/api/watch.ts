// Keeps a subscription running across lost connections.
import { ApiError, type Client } from './client.js';

const RETRY_FIRST_MS = 250;
const RETRY_LONGEST_MS = 8000;

export interface Watcher<Data> {
  onAnswer(answer: Data | ApiError): void;
  /** Called when the connection drops, before reconnecting. */
  onLost(): void;
}

/** Runs a subscription, reconnecting with exponential backoff, until it is aborted or rejected. */
export async function watch<Data>(
  client: Client,
  query: string,
  watcher: Watcher<Data>,
  signal: AbortSignal,
): Promise<void> {
  for (let delayMs = RETRY_FIRST_MS; !signal.aborted; delayMs = Math.min(2 * delayMs, RETRY_LONGEST_MS)) {
    let isRefused = false;
    for await (const answer of client.subscribe<Data>(query, signal)) {
      if (signal.aborted) return;
      const code = answer instanceof ApiError ? answer.code : undefined;
      // Rate and subscription limits clear with time, so they are retried too.
      isRefused = code !== undefined && code !== 'UNAVAILABLE' && code !== 'LIMIT_EXCEEDED';
      if (!code) delayMs = RETRY_FIRST_MS;
      if (code !== 'UNAVAILABLE') watcher.onAnswer(answer);
    }
    if (isRefused || signal.aborted) return;
    watcher.onLost();
    await new Promise((wake) => setTimeout(wake, delayMs));
  }
}
