// A hook that fetches a value, with retries and optional polling.
import { useEffect, useState } from 'preact/hooks';
import { ApiError } from '../api/client.js';

const RETRY_MS = 2000;

export interface Outcome<Value> {
  /** The latest value. It is kept while the next is fetched, so that the page does not flicker. */
  readonly value?: Value;
  readonly error?: Error;
  readonly isLoading: boolean;
}

/**
 * Fetches whenever `key` changes, and retries after transient errors. With `repeatMs`, it also fetches again that long
 * after each response. Does nothing while `key` is undefined.
 */
export function useRequest<Value>(
  key: string | undefined,
  fetchValue: (signal: AbortSignal) => Promise<Value>,
  repeatMs?: number,
): Outcome<Value> {
  const [state, setState] = useState<{ key?: string; value?: Value; error?: Error }>({});
  useEffect(() => {
    if (key === undefined) return;
    const control = new AbortController();
    let timer: number | undefined;
    const attempt = async (): Promise<void> => {
      const outcome = await fetchValue(control.signal).then(
        (value) => ({ value, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (control.signal.aborted) return;
      setState(({ value }) => ({ key, value, ...outcome }));
      const delayMs = outcome.error instanceof ApiError && outcome.error.isTransient ? RETRY_MS : repeatMs;
      if (delayMs !== undefined) timer = setTimeout(attempt, delayMs);
    };
    void attempt();
    return () => {
      control.abort();
      clearTimeout(timer);
    };
  }, [key]);
  const isLoading = key !== undefined && state.key !== key;
  return { value: state.value, error: state.key === key ? state.error : undefined, isLoading };
}
