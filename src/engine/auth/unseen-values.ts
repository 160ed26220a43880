// An amendment takes the place of a whole event. Its sender cannot repeat the fields that it cannot see, so they keep
// their stored values.
import { type AmendRequest, amendEvents } from '../../ingest/correct/amend-events.js';
import type { ChangeResult } from '../../ingest/delete/change-request.js';
import { type EventInput, readEvents } from '../../ingest/live/event-input.js';
import { ID_COLUMN } from '../../model/filter/event-conditions.js';
import { allOf, within } from '../../model/filter/filter.js';
import { setOf } from '../../model/filter/value-set.js';
import { type Dataset, type Dimension, type Field, fieldsOf, isUnseen } from '../../model/schema/dataset.js';
import { ALL_TIME } from '../../model/time/time.js';
import { fieldReader, type ListedEvent, listEvents } from '../../query/events/list-events.js';
import { TallyError } from '../../util/errors.js';
import type { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import type { Engine } from '../engine.js';
import { valueIfValid } from './pin.js';

const ATTEMPTS_MAX = 5;
const PAGE_EVENTS_MIN = 1024;

type Request = AmendRequest & { readonly timeSlicer: TimeSlicer };

/** Another writer has changed a value since it was copied, so the amendment begins again. */
class StaleValues extends TallyError {
  constructor() {
    super(
      'CONFLICT',
      'Other writers kept changing the events that were being amended. Nothing was changed; try again.',
    );
  }
}

/** The newest stored event with each id. One that has outlived its window may be that of any number of events. */
async function storedEvents(
  engine: Engine,
  dataset: Dataset,
  ids: readonly string[],
  { visible = true, timeSlicer }: Request,
): Promise<Map<string, ListedEvent>> {
  const scope = { filter: allOf([visible, within(ID_COLUMN, setOf(ids, 'ID'))]), range: ALL_TIME };
  const wanted = Math.max(ids.length + 1, PAGE_EVENTS_MIN);
  const storedOf = new Map<string, ListedEvent>();
  // The request's own session may be from before an earlier mutation of it.
  const session = engine.openSession(timeSlicer);
  try {
    let page: ListedEvent[] = [];
    do {
      page = await listEvents(session, { dataset, scope, wanted, newestFirst: false, after: page.at(-1)?.key });
      for (const event of page) storedOf.set(String(event.key[1]), event);
    } while (page.length === wanted);
    return storedOf;
  } finally {
    session.close();
  }
}

async function withStoredValues(
  engine: Engine,
  dataset: Dataset,
  idField: Dimension,
  unseen: readonly Field[],
  request: Request,
): Promise<EventInput[]> {
  const ids = request.events.map((event) => valueIfValid(event[idField.name], idField)?.toString());
  const storedOf = await storedEvents(
    engine,
    dataset,
    ids.filter((id) => id !== undefined),
    request,
  );
  const readers = unseen.map((field) => [field.name, fieldReader(dataset, field)] as const);
  return request.events.map((event, at) => {
    const earlier = storedOf.get(ids[at] as string);
    const omitted = readers.filter(([name]) => !Object.hasOwn(event, name) || event[name] === undefined);
    return earlier ? { ...event, ...Object.fromEntries(omitted.map(([name, read]) => [name, read(earlier)])) } : event;
  });
}

export async function amendKeepingUnseen(engine: Engine, dataset: Dataset, request: Request): Promise<ChangeResult> {
  const { catalog } = engine;
  const writer = engine.writer(dataset);
  const unseen = fieldsOf(dataset).filter((field) => isUnseen(field, request.tenant !== undefined));
  const idField = dataset.eventId?.field;
  if (unseen.length === 0 || !idField) return amendEvents(writer, request);
  const sentDigest =
    request.key === undefined
      ? undefined
      : (await readEvents(dataset, request.events, request, writer.services)).digest;
  const complete = () => withStoredValues(engine, dataset, idField, unseen, request);
  for (let attempt = 1; ; attempt++) {
    await catalog.refreshIfStale();
    const { version } = catalog.current;
    const events = await complete();
    const checkEvents = async (): Promise<void> => {
      if (catalog.current.version === version) return;
      // The wait for other writers is not this request's work.
      request.timeSlicer.restart();
      const differs = (event: EventInput, at: number): boolean =>
        unseen.some(({ name }) => (event[name] ?? null) !== (events[at][name] ?? null));
      if ((await complete()).some(differs)) throw new StaleValues();
    };
    try {
      return await amendEvents(writer, { ...request, events, sentDigest, checkEvents });
    } catch (error) {
      if (!(error instanceof StaleValues) || attempt === ATTEMPTS_MAX) throw error;
    }
  }
}
