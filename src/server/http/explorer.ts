// Serves the explorer's static files.
import { readFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';

/** The path goes through `dist` so that it also resolves when running from `src`. */
const FOLDER = new URL('../../../dist/web/', import.meta.url);

const FILES = new Map([
  ['/', { name: 'index.html', type: 'text/html; charset=utf-8' }],
  ['/explorer.js', { name: 'explorer.js', type: 'text/javascript; charset=utf-8' }],
  ['/explorer.css', { name: 'explorer.css', type: 'text/css; charset=utf-8' }],
  ['/explorer.svg', { name: 'explorer.svg', type: 'image/svg+xml' }],
]);

/** The page holds a token and shows user data, so its CSP allows only this server and forbids HTML from strings. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
].join('; ');

export function isExplorerPath(path: string): boolean {
  return FILES.has(path);
}

/** Serves the page at `/` and its assets, which contain no data. Returns false for any other path. */
export async function serveExplorer(path: string, response: ServerResponse): Promise<boolean> {
  const file = FILES.get(path);
  if (!file) return false;
  const body = await readFile(new URL(file.name, FOLDER));
  response.writeHead(200, {
    'content-type': file.type,
    'content-length': body.length,
    'content-security-policy': POLICY,
    'x-content-type-options': 'nosniff',
    'cache-control': 'no-cache',
  });
  response.end(body);
  return true;
}
