// Decoding puts U+FFFD in the place of bytes that are not UTF-8, which would count "Zoë" and "Zoé" as one customer.
import { isUtf8 } from 'node:buffer';
import type { Plugin } from 'graphql-yoga';
import { HttpRefusal } from './errors.js';

const notUtf8 = (part: string): HttpRefusal =>
  new HttpRefusal(400, 'BAD_USER_INPUT', `The request's ${part} is not UTF-8. Have the client encode it as that.`);

export function checkUtf8(body: ArrayBuffer | Buffer): void {
  if (!isUtf8(body)) throw notUtf8('body');
}

export function checkAddress(url: string): void {
  // A percent sign that begins no escape stands for itself.
  for (const [escapes] of url.matchAll(/(%[\da-f]{2})+/gi))
    if (!isUtf8(Buffer.from(escapes.replaceAll('%', ''), 'hex'))) throw notUtf8('address');
}

/** Yoga's requests keep the body that they have read, so its parser does not read it again. */
export function useUtf8Bodies(): Plugin {
  return {
    onRequestParse: ({ request }) =>
      request.method === 'POST' ? request.clone().arrayBuffer().then(checkUtf8) : undefined,
  };
}
