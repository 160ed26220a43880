// Placeholders for a view that is loading, empty or failed.
import type { ComponentChildren } from 'preact';

export function Notice({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <section class="card notice" role="status">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </section>
  );
}

export function ErrorNotice({ error, onReset }: { error: Error; onReset?: () => void }) {
  return (
    <section class="card notice failed" role="alert">
      <h2>This view cannot be shown</h2>
      <p>{error.message}</p>
      {onReset && (
        <button type="button" onClick={onReset}>
          Reset the view
        </button>
      )}
    </section>
  );
}
