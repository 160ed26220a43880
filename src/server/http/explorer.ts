import { readFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';

/** Through `dist`, so that it is found from the sources too. */
const FOLDER = new URL('../../../dist/web/', import.meta.url);

const FILES = new Map([
  ['/', { name: 'index.html', type: 'text/html; charset=utf-8' }],
  ['/explorer.js', { name: 'explorer.js', type: 'text/javascript; charset=utf-8' }],
  ['/explorer.css', { name: 'explorer.css', type: 'text/css; charset=utf-8' }],
  ['/explorer.svg', { name: 'explorer.svg', type: 'image/svg+xml' }],
]);

/** The page holds a token and shows users' text, so it may reach nothing but this server, and make no HTML from text. */
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
].join('; ');

export function isExplorerPath(path: string): boolean {
  return FILES.has(path);
}

/** Answers for the page at `/` and its files, which hold no data. False if `path` is not one of them. */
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
