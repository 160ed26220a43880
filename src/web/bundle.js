// Bundles the explorer and its libraries into dist/web.
import { appendFile, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));

async function licenceOf(folder) {
  const file = (await readdir(join(root, folder))).find((name) => /^licen[cs]e/i.test(name));
  if (!file) throw new Error(`${folder} has no licence file, so it cannot be bundled. Use another library.`);
  const text = await readFile(join(root, folder, file), 'utf8');
  return `/*! ${folder.split('node_modules/').at(-1)}\n\n${text.trim().replaceAll('*/', '* /')}\n*/\n`;
}

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: [
    { in: 'src/web/main.tsx', out: 'explorer' },
    { in: 'src/web/styles/index.css', out: 'explorer' },
    { in: 'src/web/icon.svg', out: 'explorer' },
    { in: 'src/web/index.html', out: 'index' },
  ],
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: 'dist/web',
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  metafile: true,
});

// The libraries have no licence comments that survive minification, so append their licence files.
const libraries = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const licences = await Promise.all([...new Set(libraries)].sort().map(licenceOf));
await appendFile(join(root, 'dist/web/explorer.js'), licences.join(''));
