// The Events tab: the single events that the view selects, a page at a time.
import { useState } from 'preact/hooks';
import type { Client } from '../api/client.js';
import type { Dataset } from '../api/datasets.js';
import { type EventsAnswer, eventsQuery, fetchEvents, PAGE_EVENTS } from '../api/events.js';
import { selectionOf } from '../api/selection.js';
import { useRecheck } from '../hooks/use-recheck.js';
import { useRequest } from '../hooks/use-request.js';
import { ErrorNotice, Notice, remedyFor } from '../parts/notice.js';
import { Pager } from '../parts/pager.js';
import { QueryCard } from '../parts/query-card.js';
import { type Column, Table } from '../parts/table.js';
import type { ViewProps } from '../parts/view-link.js';
import { countOf, formatAmount, formatKey, joinFacts } from '../view/format.js';
import { formatBucket } from '../view/time.js';

interface Props extends ViewProps {
  readonly client: Client;
  readonly dataset: Dataset;
  readonly recheck: () => void;
}

function columnsOf({ eventFields, measures, stored }: Dataset, { events }: EventsAnswer, zone: string): Column[] {
  return eventFields.map(({ name, type }) => {
    const valueIn = (row: number) => events.nodes[row][name];
    if (type === 'Timestamp')
      return { label: `${name} (${zone})`, cell: (row) => formatBucket(Date.parse(`${valueIn(row)}`), stored, zone) };
    // Values are shown as they are stored, without rounding.
    const cell = (row: number) => (valueIn(row) === null ? '–' : formatKey(valueIn(row)));
    return { label: name, isNumeric: measures.includes(name), cell };
  });
}

/** It keeps the cursors of one view, so its parent must make it anew for another. */
export function EventsView({ client, dataset, view, change, recheck }: Props) {
  const [cursors, setCursors] = useState<readonly string[]>([]);
  const [refreshes, setRefreshes] = useState(0);
  const { value, error, isLoading } = useRequest(`${refreshes} ${cursors.at(-1)}`, async (signal) => {
    const selection = selectionOf(dataset, view);
    const answer = await fetchEvents(client, eventsQuery(dataset, selection, cursors.at(-1)), signal);
    return { answer, cursors, selection };
  });
  useRecheck(error?.message, recheck);
  const refresh = (): void => {
    setCursors([]);
    setRefreshes(refreshes + 1);
  };
  if (error) {
    const remedy = cursors.length > 0 ? { label: 'Go to the first page', apply: refresh } : undefined;
    return <ErrorNotice error={error} remedy={remedy ?? remedyFor(error, { view, change })} />;
  }
  if (!value) return <Notice title="Loading…" />;
  const { answer, selection } = value;
  const { nodes, pageInfo, rolledUp } = answer.events;
  const page = value.cursors.length;
  const turnTo = (to: number): void => setCursors([...value.cursors, pageInfo.endCursor].slice(0, to));
  const facts = [
    view.snapshot && `as of ${view.snapshot}`,
    rolledUp > 0 && `${countOf(rolledUp, 'event')} rolled up, and not listed`,
    'newest first',
  ];
  return (
    <>
      <section class="card" aria-label="Events" aria-busy={isLoading}>
        <div class="heading">
          <h2>
            Events <strong>{formatAmount(answer.total)}</strong>
          </h2>
          <span class="muted summary">{joinFacts(facts)}</span>
          <button type="button" onClick={refresh}>
            Refresh
          </button>
          <Pager
            page={page}
            pageRows={PAGE_EVENTS}
            rows={answer.total - rolledUp}
            reach={page + Number(pageInfo.hasNextPage)}
            onChange={turnTo}
          />
        </div>
        {answer.total === 0 && <p class="muted">No events match. Remove a filter, or widen the range.</p>}
        {nodes.length > 0 && (
          <Table title="Events" columns={columnsOf(dataset, answer, selection.zone)} rows={[...nodes.keys()]} />
        )}
      </section>
      <QueryCard text={eventsQuery(dataset, selection)} />
    </>
  );
}
