// An upload in release 1's wire format. It shares no code with `src`, so that it notices if the format changes.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';

export class Upload {
  reports = [];

  /** With `file`, the one input has that text's size and digest. Without, it is a pipe. Release 1 sends no `definition`. */
  constructor(origin, { file, options = {}, keepsGoing = false, definition, headers: credentials } = {}) {
    const headers = { 'content-type': 'application/vnd.tallyql.load', connection: 'keep-alive', ...credentials };
    this.call = request(`${origin}/load`, { method: 'POST', headers, agent: false }).on('error', () => undefined);
    onTestFinished(() => this.call.destroy());
    this.response = once(this.call, 'response').then(([response]) => response);
    this.response.catch(() => undefined);
    const known = file && { sizeBytes: file.length, digest: createHash('sha256').update(file).digest('hex') };
    this.send(JSON.stringify({ definition, options, keepsGoing, inputs: [{ name: 'in.csv', ...known }] }));
  }

  send(text) {
    const bytes = Buffer.from(text);
    const size = Buffer.alloc(4);
    size.writeUInt32BE(bytes.length);
    this.call.write(Buffer.concat([size, bytes]));
    return this;
  }

  end(text = '') {
    for (let at = 0; at < text.length; at += 2 ** 20) this.send(text.slice(at, at + 2 ** 20));
    this.send('').call.end();
    return this;
  }

  /** Starts to read the response into `reports`. Gives the result, the error, or a status other than 200. */
  async outcome() {
    const response = await this.response;
    if (response.statusCode !== 200) return { status: response.statusCode };
    for await (const line of createInterface(response).on('error', () => undefined)) {
      const report = JSON.parse(line);
      this.reports.push(report);
      if (report.result || report.error) {
        this.call.destroy();
        return report.result ?? report.error;
      }
    }
  }
}

export const uploadFile = (origin, file, settings) => new Upload(origin, { file, ...settings }).end(file);
