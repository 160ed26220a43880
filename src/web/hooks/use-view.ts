// A hook that reads and changes the view through the URL.
import { useEffect, useMemo, useState } from 'preact/hooks';
import { type ChangeView, readView, type View, viewUrl } from '../view/view.js';

/** The URL is the only copy of the view, so that links, reloading, back and forward all work. */
export function useView(): [View, ChangeView] {
  const [search, setSearch] = useState(location.search);
  useEffect(() => {
    const follow = (): void => setSearch(location.search);
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);
  const change: ChangeView = (changed) => {
    const current = readView(location.search);
    const url = viewUrl({ ...current, ...changed });
    if (url !== viewUrl(current)) history.pushState(null, '', url);
    setSearch(location.search);
  };
  return [useMemo(() => readView(search), [search]), change];
}
