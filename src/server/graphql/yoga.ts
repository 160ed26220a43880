// Assembles the GraphQL Yoga instance from the schema and the plugins.
import type { DocumentNode } from 'graphql';
import { createYoga, isAsyncIterable, type Plugin, type YogaServerInstance } from 'graphql-yoga';
import { Access } from '../../engine/auth/access.js';
import type { Engine } from '../../engine/engine.js';
import type { ExampleEvent } from '../../engine/example-event.js';
import type { Limits } from '../../model/limits.js';
import { invariant } from '../../util/errors.js';
import type { Authenticator } from '../auth/authenticator.js';
import { isServerFault, toClientError } from '../errors.js';
import { limitSending } from '../http/slow-clients.js';
import type { Monitor } from '../monitoring/monitor.js';
import { useBodyParser } from './body/body-parser.js';
import {
  ANYONE,
  type Caller,
  type Context,
  type OperationOptions,
  type ServerContext,
  useOperation,
} from './context.js';
import { usePlanExecutor } from './execution/use-plan-executor.js';
import { PAGE_WHEN_TOKEN_REQUIRED, pageWithExamples, renderPage } from './graphiql.js';
import { buildApi } from './schema/api.js';
import { Subscriptions } from './subscriptions.js';
import { cacheByQueryText, useDocumentLimits } from './validation/document-limits.js';
import { useLongQueries } from './validation/long-queries.js';
import { useShapeValidation } from './validation/shape-validation.js';
import { useCheckedVariables } from './variables.js';
import { useSubscriptions } from './watch/plugin.js';

export interface GraphqlOptions extends Pick<OperationOptions, 'importDir' | 'stopping'> {
  readonly engine: Engine;
  readonly onFailure: (error: unknown) => void;
  /** By default, GraphiQL's examples are built around a stored event. */
  readonly exampleEvent?: ExampleEvent;
}

/** The parts that only an HTTP server supplies. Without an authenticator, every caller has full access. */
interface ServerParts {
  readonly authenticator?: Authenticator;
  readonly monitor?: Monitor;
  readonly subscriptions?: Subscriptions;
}

export type Graphql = YogaServerInstance<ServerContext, Context>;

/** Has Yoga send the failure or the result that the route came to. */
function useRouteOutcome(limits: Limits): Plugin<object, ServerContext> {
  return {
    onRequestParse({ serverContext: { failure } }) {
      if (failure) throw failure;
    },
    onParams({ context: { result }, setResult }) {
      if (result) setResult(result);
    },
    onResultProcess({ result, serverContext: { res, timeSlicer } }) {
      if (isAsyncIterable(result)) timeSlicer?.memory.close();
      else if (res && timeSlicer) limitSending(res, timeSlicer, limits);
    },
  };
}

function useMonitor(monitor: Monitor): Plugin<object, ServerContext> {
  return {
    onResultProcess({ result, serverContext: { res } }) {
      if (isAsyncIterable(result)) monitor.note(res, { route: 'subscription' });
      else if (!Array.isArray(result) && result.errors?.length)
        monitor.note(res, { code: String(result.errors[0].extensions?.code ?? 'BAD_USER_INPUT') });
    },
  };
}

export function createGraphql(options: GraphqlOptions, parts: ServerParts = {}): Graphql {
  const { engine, importDir, stopping, onFailure } = options;
  const { limits } = engine.settings;
  const { authenticator, monitor, subscriptions = new Subscriptions(limits) } = parts;
  const callerOf = ({ caller }: ServerContext): Caller => {
    if (!authenticator) return ANYONE;
    invariant(caller !== undefined, 'every operation is authenticated');
    return caller;
  };
  const openAccess = (caller: Caller, isAbandoned: () => boolean) => new Access(engine, caller, monitor, isAbandoned);
  const documentCache = cacheByQueryText<DocumentNode>();
  const ignore = (): void => undefined;
  return createYoga<ServerContext, Context>({
    schema: buildApi(engine.datasets),
    plugins: [
      useRouteOutcome(limits),
      ...(authenticator ? [authenticator.plugin()] : []),
      useBodyParser(),
      useDocumentLimits(limits),
      useShapeValidation(),
      useLongQueries({ datasets: engine.datasets, limits }, (query) => documentCache.has(query)),
      useCheckedVariables(engine.datasets, limits),
      useOperation({ limits, subscriptions, importDir, stopping }, callerOf, openAccess),
      usePlanExecutor(),
      useSubscriptions(openAccess, onFailure),
      ...(monitor ? [useMonitor(monitor)] : []),
    ],
    parserAndValidationCache: {
      documentCache,
      errorCache: cacheByQueryText<Error>(),
      validationCache: false,
    },
    maskedErrors: { maskError: toClientError },
    logging: { debug: ignore, info: ignore, warn: ignore, error: (error) => isServerFault(error) && onFailure(error) },
    graphiql: () =>
      authenticator
        ? PAGE_WHEN_TOKEN_REQUIRED
        : pageWithExamples(new Access(engine, ANYONE), engine.datasets, options.exampleEvent),
    renderGraphiQL: renderPage,
    // Yoga's limit pipes every body through a stream, which halves throughput. `request-body.ts` enforces the limit.
    maxRequestBodySize: false,
    // `origins.ts` handles CORS for all routes.
    cors: false,
    multipart: false,
    landingPage: false,
  });
}
