// The `events` field of a count, for a dataset that keeps its events.
import { GraphQLBoolean, GraphQLObjectType } from 'graphql';
import { type Dataset, fieldsOf, roleOf } from '../../../model/schema/dataset.js';
import { fieldReader, type ListedEvent } from '../../../query/events/list-events.js';
import type { EventPage } from '../../../query/paging/events.js';
import type { CountResult } from '../../../query/result/count-result.js';
import type { Fields } from './aggregate-fields.js';
import { singleValueOf } from './field-values.js';
import { byName, listOf, required } from './helpers.js';
import { pageArguments } from './paging.js';
import { SafeInt, SCALAR_OF } from './scalars.js';
import { PageInfoType } from './shared-types.js';

export function eventsField(dataset: Dataset): Fields<CountResult> {
  const record = new GraphQLObjectType<ListedEvent>({
    name: `${dataset.name}Record`,
    description: 'One event, as it is stored.',
    fields: byName(fieldsOf(dataset), (field) => ({
      // Events from before a required measure was added have none.
      type:
        field.required && roleOf(dataset, field) !== 'measure'
          ? required(SCALAR_OF[field.type])
          : SCALAR_OF[field.type],
      description:
        field.description ??
        (field === dataset.time
          ? `When it happened, floored to the ${dataset.granularity.toLowerCase()}.`
          : `The event's ${field.name}.`),
      resolve: singleValueOf(field, fieldReader(dataset, field)),
    })),
  });
  const records = new GraphQLObjectType<EventPage>({
    name: `${dataset.name}Records`,
    description: 'One page of events.',
    fields: {
      nodes: { type: required(listOf(record)), description: "The page's events, in order." },
      pageInfo: { type: required(PageInfoType), description: 'How to get the next page.', resolve: (page) => page },
      rolledUp: {
        type: required(SafeInt),
        description:
          'The matching events that no page has, because they came from release 1 or from an export of rows.',
      },
    },
  });
  return {
    events: {
      type: required(records),
      description: 'The matching events, by time and then by id.',
      args: {
        ...pageArguments,
        newestFirst: { type: GraphQLBoolean, defaultValue: false, description: 'Reverses the order.' },
      },
      resolve: (answer, args) => answer.events(args),
    },
  };
}
