// Installs the package as docs/library.md says, with the Node and the npm that are on the PATH.
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { HEADER, rows, Server } from '../support/cli.js';
import { blocksOf, printed, ROOT, startScript } from '../support/docs.js';
import { makeClone, newFolder, sh, TSC, USER_ENV } from './support.js';

const [fromGit, fromTarball] = blocksOf('library', 'sh');

/** Packing reuses the checkout's node_modules, to skip setup. A git install sees neither that link nor dist. */
async function makeBuiltClone() {
  const clone = await makeClone();
  symlinkSync(join(ROOT, 'node_modules'), join(clone, 'node_modules'));
  mkdirSync(join(clone, 'dist'));
  writeFileSync(join(clone, 'dist/stale.js'), '');
  return clone;
}

async function install(commands) {
  const project = newFolder();
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  await sh(project, commands.replace('npm run setup && ', ''), { CLONE: await makeBuiltClone() });
  return project;
}

const projects = {};

beforeAll(async () => {
  [projects.git, projects.tarball] = await Promise.all([install(fromGit), install(fromTarball)]);
});

afterAll(() => Promise.all(Object.values(projects).map((project) => sh(tmpdir(), `rm -rf "${project}"`))));

describe.each(['git', 'tarball'])(`the %s install on Node ${process.version}`, (source) => {
  let project;

  beforeAll(() => {
    project = projects[source];
  });

  test('it holds the build, the schemas and the public declarations, and nothing else', () => {
    const installed = join(project, 'node_modules/tallyql');
    const own = readdirSync(installed).filter((name) => name !== 'node_modules');
    expect(own.sort()).toEqual(['LICENSE', 'README.md', 'dist', 'package.json', 'schema']);
    const built = readdirSync(join(installed, 'dist'), { recursive: true });
    expect(built).not.toContain('stale.js');
    expect(built.filter((name) => name.endsWith('.ts')).sort()).toEqual(['library/api.d.ts', 'library/index.d.ts']);
  });

  test('serve loads a file on worker threads, and has the explorer and GraphiQL', async () => {
    writeFileSync(join(project, 'events.csv'), HEADER + rows(0, 5000));
    const args = ['serve', 'events.csv', '--port', '0', '--workers', '2'];
    const server = await new Server(join(project, 'node_modules/.bin/tallyql'), args, {
      cwd: project,
      env: USER_ENV,
    }).ready();
    const page = async (path) => {
      const response = await fetch(`${server.url}/${path}`, { headers: { accept: 'text/html' } });
      expect(response.status, path).toBe(200);
      return response.text();
    };
    expect(await server.total()).toBe(5000);
    const parts = (await page('')).match(/(?<=(href|src)=")[^"]+/g);
    expect(parts).toContain('explorer.js');
    await Promise.all(parts.map(page));
    expect((await page('graphql')).includes('renderYogaGraphiQL')).toBe(true);
    expect((await server.stop()).status).toBe(0);
  });

  test.each([
    [['load', 's3://bucket/key'], 'npm install @aws-sdk/client-s3'],
    [['serve', '--port', '0', '--kafka', 'kafka://127.0.0.1:1/t'], 'npm install kafkajs lz4-napi snappyjs'],
  ])('%j names the client that it lacks', async (args, remedy) => {
    await expect(sh(project, `node_modules/.bin/tallyql ${args.join(' ')} --data lacking`)).rejects.toThrow(remedy);
  });

  test('the library counts, and lets the process exit after its workers have run', async () => {
    const script = blocksOf('library', 'js')[0].replace(
      'await store.close',
      "await store.query('mutation { compact { total } }');\n$&",
    );
    expect(await startScript(project, script).ended).toEqual(printed(blocksOf('library', 'text')[0]));
  });

  test('only the entry and package.json can be imported, or required', async () => {
    const script = `
      import { createRequire } from 'node:module';
      const require = createRequire(import.meta.url);
      console.log(Object.keys(require('tallyql')).join(), require('tallyql/package.json').name);
      await import('tallyql/dist/library/api.js').catch(({ code }) => console.log(code));`;
    const { stdout } = await startScript(project, script).ended;
    expect(stdout).toBe('TallyqlError,openStore tallyql\nERR_PACKAGE_PATH_NOT_EXPORTED\n');
  });

  test('the declarations compile in a strict project that checks them', async () => {
    cpSync(new URL('consumer.ts', import.meta.url), join(project, 'consumer.ts'));
    await sh(project, `npm install --save-dev @types/node@${process.versions.node.split('.')[0]}`);
    const flags = '--noEmit --strict --exactOptionalPropertyTypes --skipLibCheck false --module nodenext';
    expect(await sh(project, `"${TSC}" ${flags} consumer.ts`)).toBe('');
  });
});
