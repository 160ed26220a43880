import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { TallyError } from '../model/errors.js';

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}

/**
 * Keeps other web pages from using a visitor's browser against the server: by a form post, which bears the page's
 * origin, or by pointing their own host name at a server that listens only on loopback.
 */
export function checkSameOrigin({ headers: { origin, host = '' } }: IncomingMessage, listensOnLoopback: boolean): void {
  if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
    throw new TallyError('FORBIDDEN', 'Pages from other origins may not use this server. Call it from your backend.');
  }
  const name = host.replace(/:\d+$/, '').toLowerCase();
  if (
    listensOnLoopback &&
    !(name === 'localhost' || name.endsWith('.localhost') || name.startsWith('[') || isIP(name))
  ) {
    throw new TallyError(
      'FORBIDDEN',
      'This server is local, and answers only to "localhost" or its address. Use that as the Host.',
    );
  }
}
