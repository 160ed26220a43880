import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sh, TSC } from '../package/support.js';
import { BIN } from '../support/cli.js';
import { blocksOf } from '../support/docs.js';
import { scratchFolder } from '../support/store.js';

test('with the mapping in docs/clients.md, Code Generator yields exact types that compile', async () => {
  const project = scratchFolder();
  cpSync(new URL('codegen', import.meta.url), project, { recursive: true });
  writeFileSync(join(project, 'codegen.yml'), blocksOf('clients', 'yaml')[0]);
  await sh(project, `npm ci --include=dev; node "${BIN}" print-schema --schema sales.graphql > api.graphql`);
  await sh(project, 'node_modules/.bin/graphql-codegen');
  const flags = '--noEmit --strict --module preserve --verbatimModuleSyntax';
  expect(await sh(project, `"${TSC}" ${flags} src/use.ts src/generated/index.ts`)).toBe('');
});
