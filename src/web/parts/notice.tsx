// Placeholders for a view that is loading, empty or failed.
import type { ComponentChildren } from 'preact';
import { inPageWords } from '../view/view-error.js';

export function Notice({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <section class="card notice" role="status">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </section>
  );
}

export function ErrorNotice({ error, remedy }: { error: Error; remedy?: { label: string; apply: () => void } }) {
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
