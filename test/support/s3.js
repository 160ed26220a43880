// MinIO on loopback, behind a proxy that records requests and can break responses off.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { freePorts, withRetries } from '../cluster/processes.js';
import { skipsWithout } from './skipping.js';

const [USER, PASSWORD] = ['keeper', 'hunter2hunter2'];

export const lacksMinio = skipsWithout(spawnSync('minio', ['--version']).status === 0);

export class Minio {
  folder = mkdtempSync(join(tmpdir(), 'tallyql-s3-'));
  /** As `GET /bucket/key`, followed by the range if there is one. */
  requests = [];
  /** Given a request, it may answer `503`, `403` or `cut`. */
  faultOf = () => undefined;

  static async start(bucket) {
    const minio = new Minio();
    [minio.port] = await freePorts(1);
    const quiet = { MINIO_UPDATE: 'off', MINIO_BROWSER: 'off', MINIO_DRIVE_SYNC: 'off', HOME: minio.folder };
    minio.child = spawn('minio', ['server', '--address', `127.0.0.1:${minio.port}`, join(minio.folder, 'data')], {
      env: { PATH: process.env.PATH, MINIO_ROOT_USER: USER, MINIO_ROOT_PASSWORD: PASSWORD, ...quiet },
      stdio: 'ignore',
    });
    minio.bucket = bucket;
    minio.client = new S3Client({
      endpoint: `http://127.0.0.1:${minio.port}`,
      region: 'us-east-1',
      forcePathStyle: true,
      credentials: { accessKeyId: USER, secretAccessKey: PASSWORD },
    });
    await withRetries(() => minio.client.send(new CreateBucketCommand({ Bucket: bucket })));
    minio.proxy = createServer((asked, answer) => minio.#forward(asked, answer)).listen(0, '127.0.0.1');
    await once(minio.proxy, 'listening');
    return minio;
  }

  /** The variables with which tallyql reaches it, and nothing else. */
  envFor(port = this.proxy.address().port) {
    return {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`,
      AWS_ACCESS_KEY_ID: USER,
      AWS_SECRET_ACCESS_KEY: PASSWORD,
      AWS_EC2_METADATA_DISABLED: 'true',
    };
  }

  /** `objects` are contents by key. */
  put(objects) {
    const put = ([Key, Body]) => this.client.send(new PutObjectCommand({ Bucket: this.bucket, Key, Body }));
    return pMap(Object.entries(objects), put, { concurrency: 16 });
  }

  async stop() {
    this.proxy.close().closeAllConnections();
    this.client.destroy();
    this.child.kill('SIGKILL');
    await once(this.child, 'exit');
    rmSync(this.folder, { recursive: true });
  }

  #forward(asked, answer) {
    const { method, url, headers } = asked;
    const line = `${method} ${url.split('?')[0]} ${headers.range ?? ''}`.trim();
    const fault = this.faultOf(line);
    this.requests.push(line);
    if (typeof fault === 'number') return answer.writeHead(fault).end();
    const forwarded = request({ host: '127.0.0.1', port: this.port, method, path: url, headers }, (response) => {
      answer.writeHead(response.statusCode, response.headers).on('close', () => response.destroy());
      if (fault !== 'cut') response.pipe(answer);
      else response.once('data', (data) => answer.write(data.subarray(0, data.length / 2), () => answer.destroy()));
    });
    asked.pipe(forwarded.on('error', () => answer.destroy()));
  }
}
