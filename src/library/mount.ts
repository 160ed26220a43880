// Fits the server's handler into somebody else's routes.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isOwnPath, type Handler as OwnHandler } from '../server/http/handler.js';
import { reply } from '../server/http/reply.js';
import type { Handler } from './api.js';

/** The explorer's links are relative, so its address must end in a slash. So is this one, to survive a proxy. */
function redirectToFolder(response: ServerResponse, path: string, query: string): void {
  response.writeHead(307, { location: `./${path.slice(path.lastIndexOf('/') + 1)}/${query}` }).end();
}

function splitUrl(url: string): [path: string, query: string] {
  const [path] = url.split('?', 1);
  return [path, url.slice(path.length)];
}

export function mount(handler: OwnHandler, prefix = ''): Handler {
  const base = prefix.replace(/\/$/, '');
  return (request: IncomingMessage & { originalUrl?: string }, response, next) => {
    const [path, query] = splitUrl(request.url ?? '/');
    const ownPath = path.startsWith(base) ? path.slice(base.length) || '/' : '';
    if (!isOwnPath(ownPath)) {
      if (next) return next();
      return reply(response, 404, { errors: [{ message: `There is nothing here. The API is at ${base}/graphql.` }] });
    }
    // Express takes its own mount path off `url`, and leaves a slash whether or not there was one.
    const [wholePath] = splitUrl(request.originalUrl ?? path);
    if (ownPath === '/' && !wholePath.endsWith('/')) return redirectToFolder(response, wholePath, query);
    handler(request, response, ownPath + query);
  };
}
