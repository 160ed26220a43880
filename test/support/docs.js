// Extracts code examples from docs/ and runs them as a reader would.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function blocksOf(page, language) {
  const markdown = readFileSync(join(ROOT, 'docs', `${page}.md`), 'utf8');
  return [...markdown.matchAll(/^```(\w*)\n(.*?)^```/gms)].flatMap((match) =>
    match[1] === language ? [match[2]] : [],
  );
}

/** Makes `folder` a project that has this checkout, and these of its packages, installed. */
export function linkPackages(folder, ...names) {
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/tallyql'));
  for (const name of names) symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  return folder;
}

/** `ended` waits for the process to exit by itself. */
export function startScript(folder, source, env) {
  writeFileSync(join(folder, 'example.mjs'), source);
  const child = spawn(process.execPath, ['example.mjs'], { cwd: folder, env: { PATH: process.env.PATH, ...env } });
  onTestFinished(() => child.kill('SIGKILL'));
  let stdout = '';
  child.stdout.on('data', (chunk) => {
    stdout += chunk;
  });
  const ended = Promise.all([once(child, 'close'), text(child.stderr)]);
  return { child, ended: ended.then(([[status], stderr]) => ({ status, stdout, stderr })) };
}

export const printed = (stdout) => ({ status: 0, stdout, stderr: '' });
