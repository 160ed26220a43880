import type { DocumentNode } from 'graphql';
import { createYoga, type YogaServerInstance } from 'graphql-yoga';
import { type ApiOptions, type Context, useVisit } from './context.js';
import { cacheByQueryText, useDocumentLimits } from './document-limits.js';
import { isOurFault, toClientError } from './errors.js';
import { type ExampleEvent, exampleQueries, findExampleEvent } from './examples.js';
import { buildApi } from './schema/api.js';
import { useCheckedVariables } from './variables.js';
import { useOnlyChanges } from './watch.js';

export interface GraphqlOptions extends ApiOptions {
  readonly onFailure: (error: unknown) => void;
  /** By default, GraphiQL's examples are built around a stored event. */
  readonly exampleEvent?: ExampleEvent;
}

export function createGraphql(options: GraphqlOptions): YogaServerInstance<object, Context> {
  const { engine, exampleEvent, onFailure } = options;
  const ignore = (): void => undefined;
  return createYoga<object, Context>({
    schema: buildApi(engine.datasets),
    plugins: [useDocumentLimits(), useCheckedVariables(engine.datasets), useVisit(options), useOnlyChanges()],
    parserAndValidationCache: {
      documentCache: cacheByQueryText<DocumentNode>(),
      errorCache: cacheByQueryText<Error>(),
    },
    maskedErrors: { maskError: toClientError },
    logging: { debug: ignore, info: ignore, warn: ignore, error: (error) => isOurFault(error) && onFailure(error) },
    graphiql: async () => ({
      title: 'tallyql',
      defaultQuery: exampleQueries(engine.dataset(), exampleEvent ?? (await findExampleEvent(engine))),
    }),
    // Yoga's own page loads from a CDN. This one is whole, and large, so it is imported only when it is asked for.
    renderGraphiQL: async (page) => (await import('@graphql-yoga/render-graphiql')).renderGraphiQL(page),
    // Yoga's limit pipes every body through a stream, which halves throughput. `request-body.ts` has ours.
    maxRequestBodySize: false,
    cors: false,
    multipart: false,
    landingPage: false,
  });
}
