// The Activity tab: the sources, loads and corrections of the whole store.
import { type Change, fetchActivity, fetchChanges, LISTED, POLL_MS, type Source } from '../api/activity.js';
import type { Client } from '../api/client.js';
import { useIsVisible } from '../hooks/use-browser.js';
import { useRequest } from '../hooks/use-request.js';
import { ErrorNotice, Notice } from '../parts/notice.js';
import { capitalised, countOf, formatAmount } from '../view/format.js';
import { Entries, Facts, formatInstant } from './entries.js';
import { Loads } from './loads.js';

function showSource({ name, topic, dataset, consuming, error, lag, rejected }: Source) {
  const [style, state] = error ? ['failed', 'Failing'] : consuming ? ['live', 'Reading'] : ['', 'Standing by'];
  const facts = [
    `Kafka, into ${dataset}`,
    name !== topic && `as ${name}`,
    lag === null ? 'broker not reached yet' : `${countOf(lag, 'message')} behind`,
    rejected && `${formatAmount(rejected)} rejected`,
  ];
  return (
    <>
      <span class={`status ${style}`}>{state}</span>
      <b>{topic}</b>
      <Facts facts={facts} />
      {error && <p class="failed">{error}</p>}
    </>
  );
}

function showChange({ kind, at, dataset, subject, reason, removed, added }: Change) {
  const facts = [
    `In ${dataset}`,
    kind !== 'CLOSE' && `removed ${countOf(removed, 'event')}`,
    added && `added ${formatAmount(added)}`,
    subject && `by ${subject}`,
  ];
  return (
    <>
      <b>{capitalised(kind)}</b>
      <span>{reason}</span>
      <time class="muted">{formatInstant(at)}</time>
      <Facts facts={facts} />
    </>
  );
}

const noteOn = ({ length }: readonly unknown[]) =>
  length === 0 ? 'None yet' : length === LISTED && `The last ${LISTED}`;

export function ActivityView({ client }: { client: Client }) {
  const { value, error } = useRequest(
    useIsVisible() ? '' : undefined,
    (signal) => Promise.all([fetchActivity(client, signal), fetchChanges(client, signal)]),
    POLL_MS,
  );
  if (error) return <ErrorNotice error={error} />;
  if (!value) return <Notice title="Loading…" />;
  const [{ loads, sources }, changes] = value;
  return (
    <>
      {sources.length > 0 && <Entries title="Sources" entries={sources} show={showSource} />}
      <Loads loads={loads} note={noteOn(loads)} />
      <Entries
        title="Corrections"
        note={changes ? noteOn(changes) : 'Only a token with the scope admin sees them'}
        entries={changes ?? []}
        show={showChange}
      />
    </>
  );
}
