// The page header, with the tabs and the link to GraphiQL.
import { ENDPOINT } from '../api/client.js';
import { type ChangeView, type View, viewUrl } from '../view/view.js';

interface TabsProps {
  readonly view: View;
  readonly change: ChangeView;
}

function Tabs({ view, change }: TabsProps) {
  const link = (tab: View['tab'], label: string) => {
    const follow = (event: MouseEvent): void => {
      // With a modifier, the browser opens the link elsewhere.
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      change({ tab });
    };
    return (
      <a href={viewUrl({ ...view, tab })} aria-current={view.tab === tab ? 'page' : undefined} onClick={follow}>
        {label}
      </a>
    );
  };
  return (
    <nav aria-label="Views">
      {link('', 'Series')}
      {link('segments', 'Segments')}
    </nav>
  );
}

export function Header({ tabs, onForgetToken }: { tabs?: TabsProps; onForgetToken?: () => void }) {
  return (
    <header>
      <h1>
        <img src="explorer.svg" alt="" width={24} height={24} />
        tallyql
      </h1>
      {tabs && <Tabs {...tabs} />}
      <div class="aside">
        {onForgetToken && (
          <button type="button" onClick={onForgetToken}>
            Forget token
          </button>
        )}
        <a href={ENDPOINT}>GraphiQL</a>
      </div>
    </header>
  );
}
