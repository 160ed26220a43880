// Small tools that the suites share.
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const MIB = 2 ** 20;
/** With fewer samples than this, a p99 is little more than the slowest of them. */
export const P99_SAMPLES_MIN = 500;

function quantile(numbers, share) {
  return numbers.toSorted((a, b) => a - b)[Math.min(numbers.length - 1, Math.floor(share * numbers.length))];
}

export const median = (numbers) => quantile(numbers, 0.5);
export const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
export const geometricMean = (numbers) => Math.exp(mean(numbers.map(Math.log)));

export function percentiles(timesMs) {
  const p99 = timesMs.length >= P99_SAMPLES_MIN ? quantile(timesMs, 0.99) : undefined;
  return { p50: median(timesMs), p99, samples: timesMs.length };
}

export const percentilesCell = ({ p50, p99 }) => (p99 === undefined ? figure(p50) : `${figure(p50)} / ${figure(p99)}`);

/** The most memory that a process has had resident. Unlike `maxRSS`, this is not inherited from its parent. */
export function peakBytesOf(pid) {
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
}

export async function elapsedMs(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** The size of a file, or of all under a folder. What vanishes meanwhile counts as nothing. */
export function bytesUnder(path) {
  try {
    const stats = statSync(path);
    return stats.isDirectory()
      ? readdirSync(path).reduce((sum, name) => sum + bytesUnder(join(path, name)), 0)
      : stats.size;
  } catch (error) {
    if (error.code === 'ENOENT') return 0;
    throw error;
  }
}

export async function inScratchFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'tallyql-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await new Promise((done) => probe.close(done));
  return port;
}

export function note(message) {
  console.error(`${new Date().toISOString().slice(11, 19)} ${message}`);
}

/** Three significant digits, or a whole number. */
export function figure(number) {
  return (number >= 100 ? Math.round(number) : Number(number.toPrecision(3))).toLocaleString('en-US', {
    maximumFractionDigits: 6,
  });
}

export function table(header, rows) {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
