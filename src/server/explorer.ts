import type { ServerResponse } from 'node:http';

/** Answers for the page at `/` and its files, which hold no data. False if `path` is not one of them. */
export async function serveExplorer(path: string, response: ServerResponse): Promise<boolean> {
  if (path === '/') response.writeHead(302, { location: 'graphql' }).end();
  return path === '/';
}
