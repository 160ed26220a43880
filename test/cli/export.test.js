import { expect, test } from 'vitest';
import { Shell } from '../support/cli.js';

test('an export piped into a new store without a definition gives the same answers', async () => {
  const shell = new Shell();
  const calls = ['007,true,9223372036854775807,0.25', '007,true,9223372036854775807,1.50', '7,false,1,'];
  shell.file(
    'a.csv',
    `time,code,paid,bytes,price\n${calls.map((cells) => `2024-05-01T00:00:00.250Z,${cells}\n`).join('')}`,
  );
  const query = '{ dataset { first } getCount(code: "007", paid: true) { total sum { bytes price } min { price } } }';
  const { stdout, stderr } = await shell.script(`
    tallyql load a.csv >&2
    tallyql export | tallyql load - --data copy >&2
    tallyql query '${query}' --data copy`);
  expect(stdout, stderr).not.toBe('');
  expect(JSON.parse(stdout).data).toEqual({
    dataset: { first: '2024-05-01T00:00:00.250Z' },
    getCount: { total: 2, sum: { bytes: '18446744073709551614', price: '1.75' }, min: { price: '0.25' } },
  });
});
