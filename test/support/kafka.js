// librdkafka's mock cluster, which `kcat` runs on loopback, and a proxy that puts TLS and SASL in front of it.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { skipsWithout } from './skipping.js';

export const lacksKcat = skipsWithout(spawnSync('kcat', ['-V']).status === 0);

/** A topic is made on first use, with four partitions. Each keeps its last 5 MiB. */
export class MockKafka {
  static async start(brokers = 1) {
    const mock = new MockKafka();
    // The mock replaces the given broker, and runs while kcat's input is open.
    mock.child = spawn('kcat', ['-P', '-b', '127.0.0.1:1', '-X', `test.mock.num.brokers=${brokers}`, '-t', 'hold']);
    let said = '';
    while (!mock.brokers) {
      said += (await once(mock.child.stderr, 'data'))[0];
      mock.brokers = said.match(/replaced with (\S+)\n/)?.[1];
    }
    mock.child.stderr.resume();
    return mock;
  }

  address(topic, query = '') {
    return `kafka://${this.brokers}/${topic}${query}`;
  }

  /** Objects are sent as JSON. Without a partition, they are spread over all. */
  async produce(topic, messages, { partition, codec = 'none' } = {}) {
    const spread = partition === undefined ? ['-X', 'sticky.partitioning.linger.ms=0'] : ['-p', partition];
    const child = spawn(
      'kcat',
      ['-P', '-b', this.brokers, '-t', topic, '-X', `compression.codec=${codec}`, ...spread],
      {
        stdio: ['pipe', 'ignore', 'inherit'],
      },
    );
    const lines = messages.map((message) => (message.constructor === Object ? JSON.stringify(message) : message));
    child.stdin.end(Buffer.concat(lines.flatMap((line) => [Buffer.from(line), Buffer.of(10)])));
    const [status] = await once(child, 'close');
    if (status !== 0) throw new Error(`kcat ended with ${status}.`);
  }

  async stop() {
    this.child.kill('SIGKILL');
    await once(this.child, 'close');
  }
}

const API = { metadata: 3, saslHandshake: 17, versions: 18, saslAuthenticate: 36 };
const int16s = (...values) => Buffer.from(Int16Array.from(values).buffer).swap16();
const int32 = (value) => Buffer.from(Int32Array.of(value).buffer).swap32();
const text = (value) => Buffer.concat([int16s(value.length), Buffer.from(value)]);
const framed = (...parts) => Buffer.concat([int32(Buffer.concat(parts).length), ...parts]);

function onFrames(socket, handle) {
  let held = Buffer.alloc(0);
  socket.on('data', (data) => {
    for (held = Buffer.concat([held, data]); held.length >= 4 && held.length >= 4 + held.readInt32BE(0); ) {
      handle(held.subarray(4, 4 + held.readInt32BE(0)));
      held = held.subarray(4 + held.readInt32BE(0));
    }
  });
}

/** Stands before a mock of one broker, and lets in only the user `meter` with the password `secret`, by SASL PLAIN. */
export async function startSecureProxy(mock, folder) {
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const subject = ['-subj', '/CN=127.0.0.1', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  const mockPort = Number(mock.brokers.split(':')[1]);
  const clients = new Set();
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (client) => {
    const broker = connect(mockPort, '127.0.0.1');
    const apiOf = new Map();
    let isLoggedIn = false;
    clients.add(client);
    client.on('error', () => {}).on('close', () => broker.destroy());
    broker.on('error', () => {}).on('close', () => client.destroy());
    onFrames(client, (request) => {
      const [api, id] = [request.readInt16BE(0), request.subarray(4, 8)];
      apiOf.set(id.readInt32BE(0), api);
      if (api === API.saslHandshake) client.write(framed(id, int16s(0), int32(1), text('PLAIN')));
      else if (api === API.saslAuthenticate) {
        isLoggedIn = request.toString('latin1').endsWith('\0meter\0secret');
        client.write(framed(id, int16s(isLoggedIn ? 0 : 58), text('Invalid username or password'), int32(0)));
      } else if (isLoggedIn || api === API.versions) broker.write(framed(request));
      else client.destroy();
    });
    onFrames(broker, (response) => {
      const api = apiOf.get(response.readInt32BE(0));
      if (api === API.metadata) response.writeInt32BE(server.address().port, response.indexOf(int32(mockPort), 4));
      if (api !== API.versions) return client.write(framed(response));
      const added = int16s(API.saslHandshake, 0, 1, API.saslAuthenticate, 0, 0);
      client.write(framed(response.subarray(0, 6), int32(response.readInt32BE(6) + 2), added, response.subarray(10)));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => {
    for (const client of clients) client.destroy();
  };
  return { port: server.address().port, cert, cut, stop: () => [server.close(), cut()] };
}
