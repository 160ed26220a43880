// The root component: asks for a token if the server needs one, then loads the schema and shows the explorer.
import { useMemo, useState } from 'preact/hooks';
import { Client } from './api/client.js';
import { findStore } from './api/datasets.js';
import { Explorer } from './explorer.js';
import { useRequest } from './hooks/use-request.js';
import { useView } from './hooks/use-view.js';
import { Header } from './parts/header.js';
import { ErrorNotice, Notice } from './parts/notice.js';
import { TokenForm } from './parts/token-form.js';
import { type ChangeView, DEFAULT_VIEW, viewUrl } from './view/view.js';

/** The token's key in session storage, which survives a reload but not closing the tab. */
const TOKEN_ITEM = 'tallyql-token';

function Connected({ client, onForgetToken }: { client: Client; onForgetToken?: () => void }) {
  const [view, changeView] = useView();
  const [checks, setChecks] = useState(0);
  const { value: store, error } = useRequest(String(checks), (signal) => findStore(client, signal));
  // The controls start afresh only if the definitions have changed.
  const definitions = JSON.stringify(store?.datasets);
  const datasets = useMemo(() => store?.datasets ?? [], [definitions]);
  const opening = useMemo(() => store?.newest, [definitions]);
  const wanted = view.dataset || (viewUrl(view) === viewUrl(DEFAULT_VIEW) ? opening : datasets[0]?.name);
  const dataset = datasets.find(({ name }) => name === wanted);
  const change: ChangeView = (changed) =>
    changeView({ ...(dataset !== datasets[0] && { dataset: wanted }), ...changed });
  const hasTabs = store?.isPinned === false;
  const shown = useMemo(() => (hasTabs ? view : { ...view, tab: DEFAULT_VIEW.tab }), [view, hasTabs]);
  return (
    <>
      <Header
        tabs={hasTabs ? { view: { ...view, dataset: wanted ?? '' }, change } : undefined}
        onForgetToken={onForgetToken}
      />
      <main>
        {!store && (error ? <ErrorNotice error={error} /> : <Notice title="Loading…" />)}
        {store && !dataset && (
          <Notice title={`There is no dataset "${wanted}" to show`}>
            <span class="chips">
              {datasets.map(({ name }) => (
                <button key={name} type="button" onClick={() => changeView({ ...DEFAULT_VIEW, dataset: name })}>
                  Open {name}
                </button>
              ))}
            </span>
          </Notice>
        )}
        {dataset && (
          <Explorer
            key={definitions}
            client={client}
            datasets={datasets}
            dataset={dataset}
            view={shown}
            change={change}
            onDoubt={() => setChecks((count) => count + 1)}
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
