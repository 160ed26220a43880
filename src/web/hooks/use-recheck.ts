// A hook that has the definitions read again when the server may have restarted with others.
import { useEffect } from 'preact/hooks';

/** `trouble` names a failure or a lost connection. `recheck` is called when one begins, and when it ends. */
export function useRecheck(trouble: string | undefined, recheck: () => void): void {
  useEffect(() => {
    if (!trouble) return;
    recheck();
    return recheck;
  }, [trouble]);
}
