// Placeholders for a view that is loading, empty or failed.
import type { ComponentChildren } from 'preact';
import { ApiError } from '../api/client.js';
import { DEFAULT_VIEW, viewUrl } from '../view/view.js';
import { inPageWords, ViewError } from '../view/view-error.js';
import type { ViewProps } from './view-link.js';

interface Remedy {
  readonly label: string;
  readonly apply: () => void;
}

export function Notice({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <section class="card notice" role="status">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </section>
  );
}

/** No change of view helps while the server is away, and the page retries by itself. */
export function remedyFor(error: Error, { view, change }: ViewProps): Remedy | undefined {
  if (error instanceof ApiError && error.isTransient) return undefined;
  const fault = error.message.startsWith('There is no snapshot') ? new ViewError('snapshot', '') : error;
  if (fault instanceof ViewError) return { label: `Clear ${fault.label}`, apply: () => change(fault.cleared) };
  const reset = { ...DEFAULT_VIEW, dataset: view.dataset, tab: view.tab };
  return viewUrl(reset) === viewUrl(view) ? undefined : { label: 'Reset the view', apply: () => change(reset) };
}

export function ErrorNotice({ error, remedy }: { error: Error; remedy?: Remedy }) {
  return (
    <section class="card notice failed" role="alert">
      <h2>This view cannot be shown</h2>
      <p>{inPageWords(error.message)}</p>
      {remedy && (
        <button type="button" onClick={remedy.apply}>
          {remedy.label}
        </button>
      )}
    </section>
  );
}
