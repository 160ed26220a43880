// Mounts the server's request handler under a path prefix in a host application.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isOwnPath, type Handler as OwnHandler } from '../server/http/handler.js';
import { reply } from '../server/http/reply.js';
import type { Handler } from './api.js';

/**
 * The explorer's links are relative, so its URL must end in a slash. The redirect is relative to work behind a proxy.
 */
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
    // Express strips its mount path from `url` and always leaves a slash, so check the original URL.
    const [wholePath] = splitUrl(request.originalUrl ?? path);
    if (ownPath === '/' && !wholePath.endsWith('/')) return redirectToFolder(response, wholePath, query);
    handler(request, response, ownPath + query);
  };
}
