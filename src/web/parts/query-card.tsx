// Shows the current GraphQL query, with a link that opens it in GraphiQL.
import { ENDPOINT } from '../api/client.js';

export function QueryCard({ text }: { text: string }) {
  return (
    <section class="card query" aria-label="Query">
      <div class="heading">
        <h2>Query</h2>
        <a href={`${ENDPOINT}?query=${encodeURIComponent(text)}`} target="_blank" rel="noreferrer">
          Open in GraphiQL
        </a>
      </div>
      <pre>{text}</pre>
    </section>
  );
}
