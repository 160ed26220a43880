// Starts GraphiQL in the browser. Left alone, it offers the prepared queries only on a first visit, and writes the editor's
// text into the URL, which can grow too long to reload.

interface Tab {
  readonly id: string;
  readonly title: string;
  readonly query: string | null;
  readonly variables?: string | null;
  readonly headers?: string | null;
}

export interface PageOptions {
  readonly title: string;
  readonly defaultQuery: string;
  /** Differs between stores whose queries may not fit each other. */
  readonly apiHash: string;
  readonly defaultHeaders?: string;
  readonly shouldPersistHeaders?: boolean;
}

type WebStorage = Record<string, string | undefined>;

interface Browser {
  readonly localStorage: WebStorage;
  readonly sessionStorage: WebStorage;
  readonly location: { readonly href: string };
  readonly history: { replaceState(state: null, title: '', url: URL): void };
  readonly YogaGraphiQL: { renderYogaGraphiQL(root: unknown, props: object): void };
}

/**
 * Puts the present prepared queries in the first tab, and keeps every tab that the user has typed in. The page gets this
 * function as text, so it may use nothing else of the module.
 */
export function startGraphiql(this: Browser, root: unknown, { apiHash, ...options }: PageOptions): void {
  const { localStorage, sessionStorage } = this;
  const save = (storage: WebStorage, key: string, text: string | null | undefined): void => {
    try {
      delete storage[key];
      if (text) storage[key] = text;
    } catch {
      // The browser's storage is full, which must not stop the editor.
    }
  };
  let saved: Tab[] = [];
  let savedActive: Tab | undefined;
  try {
    const { tabs, activeTabIndex } = JSON.parse(localStorage['graphiql:tabState'] as string);
    [saved, savedActive] = [tabs.filter(({ query }: Tab) => query), tabs[activeTabIndex]];
  } catch {
    // A first visit.
  }

  // A prepared tab's id is its first text, which shows whether it has been edited.
  const isTyped = ({ id, query, variables }: Tab): boolean => id !== query || Boolean(variables);
  const { defaultQuery } = options;
  const headers = saved.find((tab) => !isTyped(tab))?.headers;
  const prepared: Tab = { id: defaultQuery, title: 'Examples', query: defaultQuery, headers };
  const tabs = [prepared, ...saved.filter(isTyped).map((tab, index) => ({ ...tab, id: `tab ${index}` }))];

  // Windows share their tabs, so each also remembers its own text. That is the hash alone while it shows the examples.
  const remember = (query: string | null): void =>
    save(sessionStorage, 'tallyql:query', apiHash + (query === defaultQuery ? '' : query));
  const own = sessionStorage['tallyql:query'];
  const shared = `${localStorage['tallyql:api']}${savedActive && isTyped(savedActive) ? (savedActive.query ?? '') : ''}`;
  const last = own ?? shared;
  const url = new URL(this.location.href);
  const query =
    url.searchParams.get('query') || (last.startsWith(apiHash) && last.slice(apiHash.length)) || defaultQuery;
  // From the end, since a tab with the examples' text and typed variables is not the prepared one.
  let active = tabs.findLast((tab) => tab.query === query);
  if (!active) {
    active = {
      id: `tab ${tabs.length}`,
      title: '<untitled>',
      query,
      variables: savedActive?.variables,
      headers: savedActive?.headers,
    };
    tabs.push(active);
  }

  const nulls = { hash: null, variables: null, operationName: null, response: null };
  const complete = tabs.map((tab) => ({
    ...nulls,
    ...tab,
    variables: tab.variables ?? null,
    headers: tab.headers ?? null,
  }));
  save(localStorage, 'graphiql:tabState', JSON.stringify({ tabs: complete, activeTabIndex: tabs.indexOf(active) }));
  save(localStorage, 'graphiql:variables', active.variables);
  save(localStorage, 'graphiql:headers', options.shouldPersistHeaders === false ? null : active.headers);
  save(localStorage, 'tallyql:api', apiHash);
  remember(query);
  url.searchParams.delete('query');
  this.history.replaceState(null, '', url);
  this.YogaGraphiQL.renderYogaGraphiQL(root, { ...options, query, onEditQuery: remember });
}
