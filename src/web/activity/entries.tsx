// The card that lists loads, corrections or sources.
import type { ComponentChildren } from 'preact';
import { usePages } from '../parts/pager.js';
import { joinFacts } from '../view/format.js';
import { formatBucket } from '../view/time.js';

export const formatInstant = (text: string): string => `${formatBucket(Date.parse(text), 'SECOND', 'UTC')} UTC`;

export function Facts({ facts }: { facts: readonly unknown[] }) {
  return <p class="muted">{joinFacts(facts)}</p>;
}

interface Props<Entry> {
  readonly title: string;
  readonly note?: string | false;
  readonly entries: readonly Entry[];
  readonly show: (entry: Entry) => ComponentChildren;
}

export function Entries<Entry>({ title, note, entries, show }: Props<Entry>) {
  const { shown, pager } = usePages(title, entries.length);
  return (
    <section class="card entries" aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        <span class="muted summary">{note}</span>
        {pager}
      </div>
      <ul>
        {shown.map((row) => (
          <li key={row}>{show(entries[row])}</li>
        ))}
      </ul>
    </section>
  );
}
