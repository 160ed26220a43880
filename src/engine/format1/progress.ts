// Spaces out a migration's progress messages.
const PROGRESS_GAP_MS = 2000;

export type Notify = (message: string) => void;

/** Drops the messages that come too soon after the last one shown, or after the start. */
export function throttled(notify: Notify): Notify {
  let shownMs = performance.now();
  return (message) => {
    if (performance.now() - shownMs < PROGRESS_GAP_MS) return;
    shownMs = performance.now();
    notify(message);
  };
}
