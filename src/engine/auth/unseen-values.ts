// An amendment takes the place of a whole event. Its sender cannot repeat the fields that it cannot see, so they keep
// their stored values.
import type { EventInput } from '../../ingest/live/event-input.js';
import { ID_COLUMN } from '../../model/filter/event-conditions.js';
import { allOf, type Filter, within } from '../../model/filter/filter.js';
import { setOf } from '../../model/filter/value-set.js';
import type { Dataset, Dimension, Field } from '../../model/schema/dataset.js';
import { fieldReader, listEvents } from '../../query/events/list-events.js';
import type { Session } from '../../query/session.js';
import { valueIfValid } from './pin.js';

const WHOLE_TIME = { from: -Infinity, to: Infinity };

/** `visible` is the part of the dataset that the sender may amend. */
export async function withUnseenValues(
  session: Session,
  dataset: Dataset,
  events: readonly EventInput[],
  { unseen, visible }: { readonly unseen: readonly Field[]; readonly visible: Filter },
): Promise<EventInput[]> {
  const idField = dataset.eventId?.field as Dimension;
  const ids = events.map((event) => valueIfValid(event[idField.name], idField)?.toString());
  const named = within(
    ID_COLUMN,
    setOf(
      ids.filter((id) => id !== undefined),
      'ID',
    ),
  );
  const scope = { filter: allOf([visible, named]), range: WHOLE_TIME };
  // An id that has outlived its window may be that of several events.
  const stored = await listEvents(session, { dataset, scope, wanted: 2 * events.length, newestFirst: true });
  const storedOf = new Map(stored.toReversed().map((event) => [String(event.key[1]), event]));
  const readers = unseen.map((field) => [field.name, fieldReader(dataset, field)] as const);
  return events.map((event, at) => {
    const earlier = storedOf.get(ids[at] as string);
    const omitted = readers.filter(([name]) => !Object.hasOwn(event, name) || event[name] === undefined);
    return earlier ? { ...event, ...Object.fromEntries(omitted.map(([name, read]) => [name, read(earlier)])) } : event;
  });
}
