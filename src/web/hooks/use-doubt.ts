// A hook that reports when the server may have restarted with other definitions.
import { useEffect } from 'preact/hooks';

/** `trouble` names a failure or a lost connection. `onDoubt` is called when one begins, and when it ends. */
export function useDoubt(trouble: string | undefined, onDoubt: () => void): void {
  useEffect(() => {
    if (!trouble) return;
    onDoubt();
    return onDoubt;
  }, [trouble]);
}
