import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Shell } from '../support/cli.js';

const page = (name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8');
const flagsIn = (text) => new Set(text.match(/(?<![\w-])--[a-z][a-z-]*/g));

test('the worked correction prints what the page says', async () => {
  const [, script, printed] = page('loading').match(
    /### Correcting one day[\s\S]*?```sh\n([\s\S]*?)```[\s\S]*?```text\n([\s\S]*?)```/,
  );
  const { status, stdout, stderr } = await new Shell().script(script);
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: printed });
});

test('the pages name every command and flag, and no others', async () => {
  const shell = new Shell();
  const help = await shell.output(['--help']);
  const commands = help.match(/(?<=^ {2})(?!help)[a-z][a-z-]*/gm);
  expect(
    page('commands')
      .split('## Choosing')[0]
      .match(/(?<=^\| `)[a-z][a-z-]*/gm),
  ).toEqual(commands);
  const helps = await Promise.all(commands.map((command) => shell.output([command, '--help'])));
  const flags = flagsIn([help, ...helps].join('\n'));
  const limits = page('operating')
    .match(/^\| `--.*/gm)
    .join('\n');
  expect(flagsIn(page('commands') + limits)).toEqual(flags);
  expect([...flagsIn(page('loading') + page('files') + page('sources'))].filter((flag) => !flags.has(flag))).toEqual(
    [],
  );
});
