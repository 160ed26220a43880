import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { Command } from 'commander';
import jwt from 'jsonwebtoken';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tokenCommand } from '../../src/cli/commands/token.js';
import { readAccess } from '../../src/cli/flags/access-flags.js';
import { addLimitFlags, limitsOf } from '../../src/cli/flags/limit-flags.js';
import { DEFAULT_LIMITS } from '../../src/model/limits.js';
import { eventually, HEADER, Shell } from '../support/cli.js';
import { bearer, SECRET } from '../support/server.js';

const parse = (command, args) =>
  command
    .exitOverride()
    .configureOutput({ writeErr() {} })
    .parseAsync(args, { from: 'user' });

/** The claims of a token that is issued at the first instant of 1970. */
async function claimsFor(...args) {
  vi.useFakeTimers({ toFake: ['Date'], now: 0 });
  const printed = vi.spyOn(console, 'log').mockImplementation(() => undefined);
  onTestFinished(() => vi.useRealTimers());
  try {
    await parse(tokenCommand(), ['--jwt-secret', SECRET, ...args]);
    const { jti, iat, ...claims } = jwt.verify(printed.mock.calls[0][0], SECRET);
    return claims;
  } finally {
    printed.mockRestore();
  }
}

test.each([
  [[], {}],
  [['--scope', 'write,read', '--subject', 'me'], { scope: 'read write', sub: 'me' }],
  [['--scope', 'READ write', '--scope', 'admin'], { scope: 'read write admin' }],
  [['--pin', 'a=007, b=x,y', '--pin', 'c=null'], { pin: { a: '007', b: 'x,y', c: null } }],
  [['--pin', '{"a":"null","b":5}'], { pin: { a: 'null', b: 5 } }],
  ...['PT12H', 'pt12h', '12h', '12 hours', '0.5d', '43200', '1970-01-01T12:00Z'].map((life) => [
    ['--expires', life],
    { exp: 43_200 },
  ]),
  [['--expires', 'never'], { exp: undefined }],
])('token %j', async (args, claims) => {
  expect(await claimsFor(...args)).toEqual({ scope: 'read', exp: 30 * 86_400, ...claims });
});

test.each([
  [['--scope', 'read,wrte'], 'Choose from read, write, admin.'],
  [['--pin', 'userId='], 'Write it like userId=5.'],
  [['--pin', ''], 'Write it like userId=5.'],
  [['--pin', '{}'], 'Give each dimension one value'],
  [['--pin', '{"a":9007199254740993}'], 'a large number in quotes'],
  [['--pin', 'a=1', '--pin', 'a=2'], 'Name each dimension once'],
  ...['1969-01-01', '1M', '0', '1900000000', 'soon'].map((life) => [['--expires', life], 'Give a duration such as']),
  [['--jwt-secret', SECRET.slice(1)], 'The JWT secret is shorter than 32 bytes.'],
])('token %j is refused', (args, message) => expect(claimsFor(...args)).rejects.toThrow(message));

test('beyond loopback, a server needs a secret or to be told that it needs none', async () => {
  for (const host of ['0.0.0.0', '::', '', '127.example.test']) {
    await expect(readAccess({ host })).rejects.toThrow(/TALLYQL_JWT_SECRET.*TALLYQL_ALLOW_UNAUTHENTICATED=true/);
    await expect(readAccess({ host, jwtSecret: '' })).rejects.toThrow('shorter than 32 bytes');
    expect(await readAccess({ host, jwtSecret: SECRET })).toMatchObject({ jwtSecret: SECRET });
    expect(await readAccess({ host, allowUnauthenticated: true })).toMatchObject({ jwtSecret: undefined });
  }
});

test('limits take sizes and counts as people write them', async () => {
  const limits = async (...args) => limitsOf((await parse(addLimitFlags(new Command()), args)).opts());
  expect(
    await limits(
      '--max-body-bytes',
      '2MiB',
      '--max-line-bytes',
      '1.5 kB',
      '--max-row-group-bytes',
      '1,000',
      '--max-events',
      '1e3',
    ),
  ).toEqual({
    ...DEFAULT_LIMITS,
    bodyBytes: 2 ** 21,
    recordBytes: 1500,
    rowGroupBytes: 1000,
    mutationEvents: 1000,
  });
  await expect(limits('--max-body-bytes', '1g')).rejects.toThrow('up to 256 MiB');
  await expect(limits('--max-aliases', '0')).rejects.toThrow('from 1 up');
});

test('commands use tokens, SIGTERM lets a request in flight finish, and the log holds no token', async () => {
  const shell = new Shell();
  const secret = ['--jwt-secret-file', shell.file('secret', `${SECRET}\n`)];
  const [server, printed] = await Promise.all([
    shell.serve([...secret, '--log-level', 'debug'], { env: { TALLYQL_MAX_EVENTS: '1' } }),
    shell.output(['token', ...secret, '--scope', 'read,write', '--pin', 'userId=5']),
  ]);
  shell.env.TALLYQL_URL = server.url;
  const file = shell.file('a.csv', `${HEADER}1,5,1\n1,6,1\n`);
  const [, denied, unpinned] = await Promise.all([
    shell.output(['load', file], { env: { TALLYQL_TOKEN: bearer({ scope: 'admin' }).authorization } }),
    shell.refusal(['load', file, '--token', printed]),
    shell.run(['token', ...secret], { env: { TALLYQL_PIN: '' } }),
  ]);
  expect(unpinned).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('Write it like userId=5.') });
  expect(denied).toBe('A load needs the scope admin, and this token has read and write. Use one that has it.');
  const [exported, tooMany] = await Promise.all([
    shell.output(['export', '--token', printed]),
    shell.refusal([
      'query',
      'mutation { ingest(events: [{ timestamp: 1 }, { timestamp: 1 }]) { accepted } }',
      '--token',
      printed,
      '--format',
      'csv',
    ]),
  ]);
  expect(JSON.parse(exported)).toMatchObject({ userId: 5 });
  expect(tooMany).toContain('--max-events');

  const headers = {
    'content-type': 'application/json',
    authorization: `Bearer ${printed.trim()}`,
    expect: '100-continue',
  };
  const call = request(`${server.url}/graphql`, { method: 'POST', headers, agent: false });
  await once(call, 'continue');
  const ended = server.stop('SIGTERM');
  await eventually(() => expect(server.stderr).toContain('"stopping"'));
  call.end(JSON.stringify({ query: 'mutation { ingest(events: [{ timestamp: 1 }]) { accepted } }' }));
  expect(await json((await once(call, 'response'))[0])).toEqual({ data: { ingest: { accepted: 1 } } });
  const { status, stderr } = await ended;
  expect(status).toBe(0);
  const messages = stderr.match(/^\{.*/gm).map((line) => JSON.parse(line).msg);
  expect(messages).toEqual(expect.arrayContaining(['started', 'load submitted', 'load ended', 'request refused']));
  expect(messages.slice(-3)).toEqual(['stopping', 'request', 'stopped']);
  for (const hidden of ['eyJ', SECRET]) expect(stderr).not.toContain(hidden);
});
