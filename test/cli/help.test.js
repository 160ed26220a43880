import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readFilter } from '../../src/model/filter/filter-input.js';
import { defaultDataset, parseDefinition } from '../../src/model/schema/definition.js';
import { checkPartitionOptions } from '../../src/model/schema/partition-options.js';
import { Shell } from '../support/cli.js';
import { dataset } from '../support/server.js';

test.each(readdirSync(new URL('../../src/cli/commands', import.meta.url)).map((file) => file.replace('.ts', '')))(
  'the help of %s has an example, with only flags that it takes',
  async (name) => {
    const [, make] = Object.entries(await import(`../../src/cli/commands/${name}.ts`)).find(([key]) =>
      key.endsWith('Command'),
    );
    let help = '';
    const command = make().configureOutput({ writeOut: (text) => (help += text) });
    command.outputHelp();
    const examples = help.split('\nExample:\n')[1].match(new RegExp(`tallyql ${name}\\b[^|\n]*`, 'g'));
    expect(examples).not.toBeNull();
    const flags = command.options.map(({ long }) => long);
    expect(flags).toEqual(expect.arrayContaining(examples.join(' ').match(/--[a-z-]+/g) ?? []));
  },
);

test('in production, a mistyped command, flag or field gets a suggestion', async () => {
  const refusal = (...args) => new Shell().run(args, { env: { NODE_ENV: 'production' } });
  const runs = [
    refusal('serv'),
    refusal('load', 'a.csv', '--partiton', 'hash'),
    refusal('query', 'mutation { ingst }'),
  ];
  expect(
    (await Promise.all(runs)).map(({ status, stderr }) => [status, stderr.match(/Did you mean [^?]*/)?.[0]]),
  ).toEqual([
    [1, 'Did you mean serve'],
    [1, 'Did you mean --partition'],
    [1, 'Did you mean "ingest"'],
  ]);
});

const define = (fields, directives) => () => parseDefinition(dataset(fields, directives), 'a.graphql');

test.each([
  ['--partition-on', () => checkPartitionOptions(defaultDataset(), { on: ['userid'] }), 'userId'],
  ['a field of --where', () => readFilter(defaultDataset(), { where: { servceId: { eq: 1 } } }), 'serviceId'],
  ['a comparison of --where', () => readFilter(defaultDataset(), { where: { userId: { isnull: true } } }), 'isNull'],
  ['a type', define('region: Strng'), 'String'],
  ["a measure's type", define('price: Flaot @measure'), 'Float'],
  ['a directive', define('bytes: Int @mesure'), '@measure'],
  ["a directive's argument", define('', '@dataset(granularty: DAY)'), 'granularity'],
  ["an argument's value", define('', '@dataset(granularity: MINUET)'), 'MINUTE'],
  ['an indexed field', define('region: String', '@dataset @index(on: ["regoin"])'), 'region'],
])('a typo in %s gets a suggestion', (_where, read, meant) => {
  expect(read).toThrow(`Did you mean "${meant}"`);
});
