// HTTP load, on loopback only and bounded in time.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import autocannon from 'autocannon';
import { peakBytesOf } from './measuring.js';

export const BIN = join(import.meta.dirname, '../dist/cli/main.js');
const HEADERS = { 'content-type': 'application/json' };
const agent = new Agent({ keepAlive: true });

/** Gives the response's data, and throws if it has errors. */
export function post(url, body) {
  return new Promise((resolve, reject) => {
    const sent = request(url, { method: 'POST', headers: HEADERS, agent }, (response) => {
      let text = '';
      response.on('data', (chunk) => {
        text += chunk;
      });
      response.on('end', () =>
        text.startsWith('{"data":') && !text.includes('"errors"')
          ? resolve(JSON.parse(text).data)
          : reject(new Error(text)),
      );
    });
    sent.on('error', (cause) => reject(new Error(`${url} gave no answer.`, { cause })));
    sent.end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}

/** Requests a second. Each connection goes round its own `bodiesEach` bodies. */
export async function throughput(url, drawBody, { connections, seconds, bodiesEach }) {
  const lists = Array.from({ length: connections }, () =>
    Array.from({ length: bodiesEach }, () => ({ method: 'POST', headers: HEADERS, body: JSON.stringify(drawBody()) })),
  );
  let answered = 0;
  let firstMs;
  const result = await autocannon({
    url,
    connections,
    duration: seconds,
    timeout: 120,
    setupClient: (client) => {
      client.setRequests(lists.pop());
      firstMs = performance.now();
    },
    verifyBody: (text) => ++answered && text.startsWith('{"data":') && !text.includes('"errors"'),
  });
  const rate = (1000 * answered) / (performance.now() - firstMs);
  if (result.errors + result.non2xx + result.mismatches > 0) throw new Error(`${url} gave errors under load.`);
  // A slow side is still at work on the requests that were cut off, and must not slow the next.
  await Promise.all(Array.from({ length: 4 }, () => post(url, drawBody())));
  return rate;
}

async function addressOf({ stderr }) {
  const lines = [];
  for await (const line of createInterface(stderr)) {
    if (line.startsWith('GraphiQL is at')) return /http:\S+/.exec(line)[0];
    lines.push(line);
  }
  throw new Error(lines.join('\n'));
}

/** Runs a command of the product to its end. */
export const runTallyql = (...args) => promisify(execFile)(process.execPath, [BIN, ...args]);

/** The product, as a user starts it. `storeLocation` is the flag that names its store, with its value. */
export async function startTallyql(storeLocation, ...flags) {
  const args = [BIN, 'serve', '--port', '0', ...storeLocation, ...flags];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const stop = () => child.kill();
  process.once('exit', stop);
  const url = await addressOf(child);
  child.stderr.resume();
  return {
    url,
    peakBytes: () => peakBytesOf(child.pid),
    async close() {
      process.off('exit', stop);
      stop();
      await once(child, 'exit');
    },
  };
}
