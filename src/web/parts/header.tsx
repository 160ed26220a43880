// The page header, with the tabs, the token's pin and the link to GraphiQL.
import { ENDPOINT } from '../api/client.js';
import { TABS, type Tab } from '../view/view.js';
import { ViewLink, type ViewProps } from './view-link.js';

interface TabsProps extends ViewProps {
  readonly tabs: readonly Tab[];
}

function Tabs({ tabs, view, change }: TabsProps) {
  return (
    <nav aria-label="Views">
      {tabs.map((tab) => (
        <ViewLink key={tab} view={view} change={change} to={{ tab }} isCurrent={view.tab === tab}>
          {TABS[tab]}
        </ViewLink>
      ))}
    </nav>
  );
}

interface Props {
  readonly navigation?: TabsProps;
  readonly pin?: string;
  readonly onForgetToken?: () => void;
}

export function Header({ navigation, pin, onForgetToken }: Props) {
  return (
    <header>
      <h1>
        <img src="explorer.svg" alt="" width={24} height={24} />
        tallyql
      </h1>
      {navigation && <Tabs {...navigation} />}
      <div class="aside">
        {pin && <span class="pin">Pinned to {pin}</span>}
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
