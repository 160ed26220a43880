// The root component: asks for a token if the server needs one, then loads the schema and shows the explorer.
import { useMemo, useState } from 'preact/hooks';
import { Client } from './api/client.js';
import { findDatasets, maySeeSegments } from './api/datasets.js';
import { Explorer } from './explorer.js';
import { useRequest } from './hooks/use-request.js';
import { useView } from './hooks/use-view.js';
import { Header } from './parts/header.js';
import { ErrorNotice, Notice } from './parts/notice.js';
import { TokenForm } from './parts/token-form.js';
import { DEFAULT_VIEW } from './view/view.js';

/** The token's key in session storage, which survives a reload but not closing the tab. */
const TOKEN_ITEM = 'tallyql-token';

function Connected({ client, onForgetToken }: { client: Client; onForgetToken?: () => void }) {
  const [view, change] = useView();
  const { value, error } = useRequest('', (signal) =>
    Promise.all([findDatasets(client, signal), maySeeSegments(client, signal)]),
  );
  const [datasets = [], hasSegments = false] = value ?? [];
  const dataset = datasets.find(({ name }) => !view.dataset || name === view.dataset);
  const shown = useMemo(() => (hasSegments ? view : { ...view, tab: DEFAULT_VIEW.tab }), [view, hasSegments]);
  const unknown = new Error(`This store has no dataset "${view.dataset}". Choose another, or reset the view.`);
  return (
    <>
      <Header tabs={hasSegments ? { view, change } : undefined} onForgetToken={onForgetToken} />
      <main>
        {error && <ErrorNotice error={error} />}
        {!value && !error && <Notice title="Loading…" />}
        {value && !dataset && <ErrorNotice error={unknown} onReset={() => change(DEFAULT_VIEW)} />}
        {dataset && <Explorer client={client} datasets={datasets} dataset={dataset} view={shown} change={change} />}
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
