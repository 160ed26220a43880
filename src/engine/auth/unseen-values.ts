// An amendment takes the place of a whole event. Its sender cannot repeat the fields that it cannot see, so they keep
// their stored values.
import type { EventInput } from '../../ingest/live/event-input.js';
import { ID_COLUMN } from '../../model/filter/event-conditions.js';
import { allOf, within } from '../../model/filter/filter.js';
import { setOf } from '../../model/filter/value-set.js';
import { type Dataset, fieldsOf, isUnseen } from '../../model/schema/dataset.js';
import { ALL_TIME } from '../../model/time/time.js';
import { fieldReader, listEvents } from '../../query/events/list-events.js';
import type { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { Engine } from '../engine.js';
import { type Pin, valueIfValid } from './pin.js';

export async function withUnseenValues(
  engine: Engine,
  dataset: Dataset,
  events: readonly EventInput[],
  { pin, timeSlicer }: { readonly pin: Pin | undefined; readonly timeSlicer: TimeSlicer },
): Promise<readonly EventInput[]> {
  const unseen = fieldsOf(dataset).filter((field) => isUnseen(field, pin !== undefined));
  const idField = dataset.eventId?.field;
  if (unseen.length === 0 || !idField) return events;
  const ids = events.map((event) => valueIfValid(event[idField.name], idField)?.toString());
  const named = within(
    ID_COLUMN,
    setOf(
      ids.filter((id) => id !== undefined),
      'ID',
    ),
  );
  const scope = { filter: allOf([pin?.narrow(true) ?? true, named]), range: ALL_TIME };
  await engine.catalog.refreshIfStale();
  // The request's own session may be from before an earlier mutation of it.
  const session = engine.openSession(timeSlicer);
  // An id that has outlived its window may be that of several events.
  const stored = await listEvents(session, { dataset, scope, wanted: 2 * events.length, newestFirst: true }).finally(
    () => session.close(),
  );
  const storedOf = new Map(stored.toReversed().map((event) => [String(event.key[1]), event]));
  const readers = unseen.map((field) => [field.name, fieldReader(dataset, field)] as const);
  return events.map((event, at) => {
    const earlier = storedOf.get(ids[at] as string);
    const omitted = readers.filter(([name]) => !Object.hasOwn(event, name) || event[name] === undefined);
    return earlier ? { ...event, ...Object.fromEntries(omitted.map(([name, read]) => [name, read(earlier)])) } : event;
  });
}
