// Routes every request to the server, as one function that any Node HTTP server can mount.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Access } from '../../engine/auth/access.js';
import type { Engine } from '../../engine/engine.js';
import { TallyError } from '../../util/errors.js';
import { type OriginOptions, OriginPolicy } from '../auth/origins.js';
import { checkTokenOptions, needsToken, type TokenOptions } from '../auth/token-options.js';
import { describeFailure, HttpRefusal, isServerFault } from '../errors.js';
import { ANYONE } from '../graphql/context.js';
import { Subscriptions } from '../graphql/subscriptions.js';
import { createGraphql, type GraphqlOptions } from '../graphql/yoga.js';
import { type Log, Monitor } from '../monitoring/monitor.js';
import { DATA_ROUTES } from './data-routes.js';
import { isExplorerPath, serveExplorer } from './explorer.js';
import { GraphqlRoute } from './graphql-route.js';
import { whenConnected } from './pipelining.js';
import { PROBES } from './probes.js';
import { reply, replyWithFailure } from './reply.js';
import { ServedApi, type ServedOptions } from './served-api.js';

/** `url` is the request's URL relative to where the handler is mounted. */
export type Handler = (request: IncomingMessage, response: ServerResponse, url?: string) => void;

export interface HandlerOptions extends GraphqlOptions, ServedOptions, OriginOptions, TokenOptions {
  readonly log?: Log;
}

function pathOf(url = '/'): string {
  return url.split('?', 1)[0];
}

/** The route's label in metrics and logs. */
function routeOf(path: string): string {
  if (path === '/graphql' || path === '/graphql/') return 'graphql';
  return DATA_ROUTES.has(path) || PROBES.has(path) ? path.slice(1) : 'other';
}

export function isOwnPath(path: string): boolean {
  return routeOf(path) !== 'other' || isExplorerPath(path);
}

/** Answers while the server is starting or stopping: `/health` succeeds, and everything else gets a 503. */
export function replyUnready(
  { url }: { url?: string },
  response: ServerResponse,
  state: 'starting' | 'stopping',
): void {
  response.setHeader('connection', 'close');
  if (pathOf(url) === '/health') reply(response, 200, { status: 'alive' });
  else replyWithFailure(response, new TallyError('UNAVAILABLE', `tallyql is ${state}. Try again shortly.`));
}

/** Uses the engine's limits. Once `stopping` aborts, subscriptions end and new requests get a 503. */
export async function createHandler(options: HandlerOptions): Promise<Handler> {
  checkTokenOptions(options);
  const { engine, stopping, onFailure } = options;
  const { limits } = engine.settings;
  const monitor = new Monitor(options.log);
  const authenticator = needsToken(options)
    ? await (await import('../auth/authenticator.js')).Authenticator.open(
        options,
        () => engine.cursorKey(),
        limits,
        monitor,
      )
    : undefined;
  const origins = new OriginPolicy(options, authenticator !== undefined);
  const served = new ServedApi(options, (engine, ended) => {
    const subscriptions = new Subscriptions(limits);
    const graphql = createGraphql({ ...options, engine, stopping: ended }, { authenticator, monitor, subscriptions });
    const beginRequest = engine.beginRequest.bind(engine);
    return { engine, subscriptions, graphqlRoute: new GraphqlRoute({ limits, graphql, authenticator, beginRequest }) };
  });

  async function answer(request: IncomingMessage, response: ServerResponse, url: string): Promise<void> {
    const path = pathOf(url);
    let { api } = served;
    if (api instanceof Promise) api = await api;
    const probe = PROBES.get(path);
    if (probe) return reply(response, 200, { status: probe(api.engine) });
    if (!origins.admit(request, response)) return;
    if (routeOf(path) === 'graphql') return api.graphqlRoute.handle(request, response, url);
    const { method, headers } = request;
    const route = DATA_ROUTES.get(path);
    if (route) {
      const caller = authenticator ? await authenticator.authenticate(headers.authorization, response) : ANYONE;
      if (method !== route.method)
        throw new HttpRefusal(405, 'BAD_USER_INPUT', `Use ${route.method} for ${path}.`, { allow: route.method });
      const accessTo = (engine: Engine) => new Access(engine, caller, monitor, () => response.destroyed);
      const access = accessTo(api.engine);
      const parts = {
        limits,
        subscriptions: api.subscriptions,
        metrics: monitor.metrics,
        uploads: served.uploadsOf(accessTo),
      };
      return route.handle(access, request, response, parts).finally(() => access.release());
    }
    if (!(await serveExplorer(path, response))) {
      reply(response, 404, { errors: [{ message: 'There is nothing here. The API is at /graphql.' }] });
    }
  }

  const start = (request: IncomingMessage, response: ServerResponse, url: string): void => {
    if (stopping?.aborted) {
      replyUnready({ url }, response, 'stopping');
      return;
    }
    monitor.track(response, routeOf(pathOf(url)));
    answer(request, response, url).catch((error) => {
      if (isServerFault(error) && (error instanceof TallyError || !response.destroyed)) onFailure(error);
      monitor.note(response, { code: describeFailure(error).code });
      replyWithFailure(response, error);
    });
  };

  return (request, response, url = request.url ?? '/') => whenConnected(response, () => start(request, response, url));
}
