// A dataset's mutation fields.
import {
  GraphQLBoolean,
  type GraphQLInputObjectType,
  GraphQLInt,
  type GraphQLResolveInfo,
  GraphQLString,
  visit as visitNodes,
} from 'graphql';
import { DEFAULT_LIMITS } from '../../../model/limits.js';
import { QUOTAS_MAX } from '../../../model/quota.js';
import { type Dataset, shownOf } from '../../../model/schema/dataset.js';
import { badInput, formatCount } from '../../../util/errors.js';
import { eventCheck } from '../event-check.js';
import { startImport } from '../import-files.js';
import { listOf, required } from './helpers.js';
import { reason } from './history-fields.js';
import { eventInputType, quotaType } from './input-types.js';
import { LoadOptionsType, LoadType } from './load-types.js';
import type { RootField } from './read-fields.js';
import { Timestamp } from './scalars.js';
import { ChangeResultType, DatasetType, IngestResultType, OnErrorType } from './shared-types.js';

/** GraphQL omits an argument or input field whose variable is unset, which here would remove more events. */
function refuseUnsetVariables({ fieldNodes, variableValues }: GraphQLResolveInfo, ...argumentNames: string[]): void {
  for (const argument of fieldNodes[0].arguments ?? []) {
    const argumentName = argument.name.value;
    if (!argumentNames.includes(argumentName)) continue;
    visitNodes(argument, {
      Variable({ name }) {
        if (Object.hasOwn(variableValues, name.value)) return;
        throw badInput(
          `$${name.value} in ${argumentName} is not set, which would widen what is removed. Set it, or take it out.`,
        );
      },
    });
  }
}

/** Many clients send null for a variable that was never set. */
function refuseNulls(args: Record<string, unknown>, ...argumentNames: string[]): void {
  const name = argumentNames.find((candidate) => args[candidate] === null);
  if (name) throw badInput(`${name} is null, which could remove more than was meant. Give it a value, or take it out.`);
}

export function writeFields(
  dataset: Dataset,
  filter: GraphQLInputObjectType | undefined,
): Record<'ingest' | 'replace' | 'amend' | 'close' | 'load' | 'compact', RootField> &
  Partial<Record<'erase' | 'void', RootField>> {
  const events = {
    type: required(listOf(eventInputType(shownOf(dataset)))),
    description: `By default, up to ${formatCount(DEFAULT_LIMITS.mutationEvents)} events.`,
  };
  const key = {
    type: GraphQLString,
    description: 'Makes a retry safe: sent again with the same request, it changes nothing.',
  };
  const dryRun = {
    type: GraphQLBoolean,
    defaultValue: false,
    description: 'Counts what would change, and changes nothing.',
  };
  const expectRemoved = {
    type: GraphQLInt,
    description: 'Fails, and changes nothing, unless exactly this many events would go.',
  };
  const boundsTo = (verb: string) => ({
    timestampFrom: { type: Timestamp, description: `The first instant to ${verb}. By default, there is no bound.` },
    timestampTo: { type: Timestamp, description: `The first instant not to ${verb}. By default, there is none.` },
  });
  return {
    ingest: {
      type: required(IngestResultType),
      description: `Adds events to ${dataset.name}, by default all or none. Once it answers, they are on disk and visible.`,
      args: {
        events,
        key,
        onError: { type: OnErrorType, defaultValue: 'FAIL', description: 'What a bad event does.' },
        quotas: {
          type: listOf(quotaType(shownOf(dataset), filter)),
          description: `Up to ${QUOTAS_MAX} limits. If the events would pass one, nothing is stored. It needs the scope \`read\` too.`,
        },
      },
      resolve: (_root, args, context) => {
        const options = { skipsBad: args.onError === 'SKIP', check: eventCheck(context, dataset) };
        const { access, budget } = context.operation;
        budget.chargeFilter(args.quotas);
        return access.ingest(dataset, args.events, args.key ?? undefined, options, args.quotas ?? []);
      },
    },
    replace: {
      type: required(ChangeResultType),
      description: `Swaps the events of ${dataset.name} in a range and filter for others, in one commit. Those that arrive meanwhile are kept.`,
      args: {
        events: { ...events, description: `${events.description} All must lie in the range and match the filter.` },
        timestampFrom: { type: required(Timestamp), description: 'The first instant to replace.' },
        timestampTo: { type: required(Timestamp), description: 'The first instant not to replace.' },
        ...(filter && { where: { type: filter, description: 'Replaces only the events that match.' } }),
        key,
        expectRemoved,
        dryRun,
      },
      resolve: (_root, args, context, info) => {
        refuseUnsetVariables(info, 'where');
        refuseNulls(args, 'dryRun');
        return context.operation.access.replace(dataset, {
          ...args,
          key: args.key ?? undefined,
          check: eventCheck(context, dataset),
        });
      },
    },
    erase: filter && {
      type: required(ChangeResultType),
      description: `Removes the matching events of ${dataset.name} from answers and snapshots at once, and answers when they are gone from disk.`,
      args: {
        where: { type: required(filter), description: 'The events to erase.' },
        ...boundsTo('erase'),
        dryRun,
      },
      resolve: (_root, args, { operation }, info) => {
        refuseUnsetVariables(info, 'where', 'timestampFrom', 'timestampTo');
        refuseNulls(args, 'timestampFrom', 'timestampTo', 'dryRun');
        return operation.access.erase(dataset, args);
      },
    },
    void: filter && {
      type: required(ChangeResultType),
      description: `Takes the matching events of ${dataset.name} out of the counts. Snapshots keep them, and their ids stay used.`,
      args: {
        where: { type: required(filter), description: 'The events to void.' },
        ...boundsTo('void'),
        reason,
        key,
        expectRemoved,
        dryRun,
      },
      resolve: (_root, args, { operation }, info) => {
        refuseUnsetVariables(info, 'where', 'timestampFrom', 'timestampTo');
        refuseNulls(args, 'timestampFrom', 'timestampTo', 'dryRun');
        return operation.access.void(dataset, { ...args, key: args.key ?? undefined });
      },
    },
    amend: {
      type: required(ChangeResultType),
      description: `Puts each event in the place of the one of ${dataset.name} that has its id, or adds it, in one commit. It needs an \`@eventId\`.`,
      args: { events, reason, key, dryRun },
      resolve: (_root, args, context) => {
        refuseNulls(args, 'dryRun');
        return context.operation.access.amend(dataset, {
          ...args,
          key: args.key ?? undefined,
          check: eventCheck(context, dataset),
        });
      },
    },
    close: {
      type: required(DatasetType),
      description: `Refuses, from now on, any write that would change a count of ${dataset.name} before an instant. \`erase\` and retention still apply.`,
      args: {
        before: {
          type: required(Timestamp),
          description: 'The first instant that stays open. An earlier one than before reopens.',
        },
      },
      resolve: (_root, args, { operation }) => operation.access.close(dataset, args.before),
    },
    load: {
      type: required(LoadType),
      description: `Starts loading files into ${dataset.name}, and answers at once. Follow it with \`loads\`.`,
      args: {
        files: {
          type: required(listOf(GraphQLString)),
          description: "Files, folders or globs under the server's `--import-dir`.",
        },
        options: { type: LoadOptionsType, description: 'How to load them.' },
      },
      resolve: (_root, args, { operation }) => startImport(operation, dataset, args.files, args.options ?? {}),
    },
    compact: {
      type: required(DatasetType),
      description: `Merges the segments of ${dataset.name} as far as their declared partitioning allows, and answers when that is done.`,
      resolve: (_root, _args, { operation }) => operation.access.compact(dataset),
    },
  };
}
