// Hooks for the browser's colour scheme and page visibility.
import { useEffect, useState } from 'preact/hooks';

const DARK = matchMedia('(prefers-color-scheme: dark)');

function useFlag(target: EventTarget, event: string, read: () => boolean): boolean {
  const [flag, setFlag] = useState(read);
  useEffect(() => {
    const follow = (): void => setFlag(read());
    target.addEventListener(event, follow);
    follow();
    return () => target.removeEventListener(event, follow);
  }, []);
  return flag;
}

export const useIsDark = (): boolean => useFlag(DARK, 'change', () => DARK.matches);

export const useIsVisible = (): boolean => useFlag(document, 'visibilitychange', () => !document.hidden);
