// The root component: asks for a token if the server needs one, then loads the schema and shows the explorer.
import { useMemo, useState } from 'preact/hooks';
import { ActivityView } from './activity/activity-view.js';
import { Client } from './api/client.js';
import type { Dataset } from './api/datasets.js';
import { findStore } from './api/store.js';
import { Explorer } from './explorer.js';
import { useIsVisible } from './hooks/use-browser.js';
import { useRequest } from './hooks/use-request.js';
import { useView } from './hooks/use-view.js';
import { Header } from './parts/header.js';
import { ErrorNotice, Notice } from './parts/notice.js';
import { TokenForm } from './parts/token-form.js';
import { type ChangeView, DEFAULT_VIEW, type Tab, viewUrl } from './view/view.js';

/** The token's key in session storage, which survives a reload but not closing the tab. */
const TOKEN_ITEM = 'tallyql-token';

function tabsOf(dataset: Dataset, isPinned: boolean): Tab[] {
  const own: Tab[] = dataset.eventFields.length > 0 ? ['', 'events'] : [''];
  return isPinned ? own : [...own, 'segments', 'activity'];
}

function Connected({ client, onForgetToken }: { client: Client; onForgetToken?: () => void }) {
  const [view, changeView] = useView();
  const [checks, setChecks] = useState(0);
  // A restart goes unnoticed while nothing is subscribed, so the definitions are also read with each view.
  const checkKey = `${checks} ${useIsVisible()} ${viewUrl(view)}`;
  const { value: store, error } = useRequest(checkKey, (signal) => findStore(client, signal));
  // The controls start afresh only if the definitions have changed.
  const definitions = JSON.stringify(store?.datasets);
  const datasets = useMemo(() => store?.datasets ?? [], [definitions]);
  const opening = useMemo(() => store?.newest, [definitions]);
  const wanted = view.dataset || (viewUrl(view) === viewUrl(DEFAULT_VIEW) ? opening : datasets[0]?.name);
  const dataset = datasets.find(({ name }) => name === wanted);
  const tabs = store && dataset ? tabsOf(dataset, store.isPinned) : [];
  const tab = tabs.includes(view.tab) ? view.tab : '';
  // Links name the dataset where there is a choice, since an empty view opens whichever has the newest event.
  const named = datasets.length > 1 ? (wanted ?? '') : view.dataset;
  // The map is of today's segments, which a snapshot's query may not read.
  const shown = useMemo(
    () => ({ ...view, tab, dataset: named, snapshot: tab === 'segments' ? '' : view.snapshot }),
    [view, tab, named],
  );
  const change: ChangeView = (changed) => changeView({ dataset: named, ...changed });
  return (
    <>
      <Header
        navigation={tabs.length > 1 ? { tabs, view: { ...shown, snapshot: view.snapshot }, change } : undefined}
        pin={dataset?.pin}
        onForgetToken={onForgetToken}
      />
      <main>
        {!store && (error ? <ErrorNotice error={error} /> : <Notice title="Loading…" />)}
        {store && !dataset && (
          <Notice title={`There is no dataset "${wanted}" ${store.isPinned ? 'that this token may see' : 'to show'}`}>
            <span class="chips">
              {datasets.map(({ name }) => (
                <button key={name} type="button" onClick={() => changeView({ ...DEFAULT_VIEW, dataset: name })}>
                  Open {name}
                </button>
              ))}
            </span>
          </Notice>
        )}
        {tab === 'activity' && <ActivityView client={client} />}
        {dataset && tab !== 'activity' && (
          <Explorer
            key={definitions}
            client={client}
            datasets={datasets}
            dataset={dataset}
            view={shown}
            change={change}
            recheck={() => setChecks((count) => count + 1)}
          />
        )}
      </main>
    </>
  );
}

export function App() {
  const [token, setToken] = useState(() => sessionStorage.getItem(TOKEN_ITEM) ?? '');
  const [refused, setRefused] = useState<{ token: string; error: Error }>();
  const client = useMemo(() => new Client(token, (error) => setRefused({ token, error })), [token]);
  // Ignore a late rejection of the previous token.
  const refusal = refused?.token === token ? refused.error : undefined;
  const changeToken = (text: string): void => {
    sessionStorage.setItem(TOKEN_ITEM, text);
    setToken(text);
    setRefused(undefined);
  };
  if (!refusal)
    return <Connected key={token} client={client} onForgetToken={token ? () => changeToken('') : undefined} />;
  return (
    <>
      <Header />
      <main>
        <TokenForm refusal={token ? refusal : undefined} onSubmit={changeToken} />
      </main>
    </>
  );
}
