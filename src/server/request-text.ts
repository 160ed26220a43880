// Decoding puts U+FFFD in the place of bytes that are not UTF-8, which would count "Zoë" and "Zoé" as one customer.
import { isUtf8 } from 'node:buffer';
import type { Plugin } from 'graphql-yoga';
import { HttpRefusal } from './errors.js';

/** Windows programs put it before text, and `JSON.parse` refuses it. */
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];

const notUtf8 = (part: string): HttpRefusal =>
  new HttpRefusal(400, 'BAD_USER_INPUT', `The request's ${part} is not UTF-8. Have the client encode it as that.`);

/** A client that leaves is no failure of ours. */
function refuseCutOff(): never {
  throw new HttpRefusal(400, 'BAD_USER_INPUT', "The request's body broke off. Send it again.");
}

export function checkUtf8(body: Uint8Array): void {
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
    onRequestParse({ request, requestParser, setRequestParser, fetchAPI }) {
      if (request.method !== 'POST') return undefined;
      const check = (body: Uint8Array): void => {
        checkUtf8(body);
        if (!requestParser || !BYTE_ORDER_MARK.every((byte, index) => body[index] === byte)) return;
        const { url, method, headers } = request;
        const unmarked = new fetchAPI.Request(url, { method, headers, body: new TextDecoder().decode(body) });
        setRequestParser(() => requestParser(unmarked));
      };
      return request.clone().bytes().then(check, refuseCutOff);
    },
  };
}
