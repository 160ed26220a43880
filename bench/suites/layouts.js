// Why events are stored in packed blocks: four layouts of a growing list, compared on one RocksDB.
// The measuring is in C++ because level-rocksdb has no merge operator.
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const run = promisify(execFile);

const SOURCE = fileURLToPath(new URL('../layouts/layouts.cc', import.meta.url));
const DATA_DIR = fileURLToPath(new URL('../data', import.meta.url));
const PROGRAM = join(DATA_DIR, 'layouts');
const PACKAGES = ['g++', 'librocksdb-dev'];

const FULL = { largestN: 1_000_000, minimumSeconds: 0.2, limitSeconds: 6 };
const QUICK = { largestN: 100_000, minimumSeconds: 0.05, limitSeconds: 1 };
const COLUMN_NAMES = { list: 'List', merge: 'Merge', range: 'Range', blocks: 'Blocks' };

function canCompile() {
  return run('g++', ['-std=c++17', '-fsyntax-only', '-include', 'rocksdb/version.h', '-xc++', '/dev/null']).then(
    () => true,
    () => false,
  );
}

async function installPackages() {
  const advice = `The layout benchmark needs g++ and RocksDB's headers. Install them with: apt-get install ${PACKAGES.join(' ')}`;
  if (process.getuid?.() !== 0) throw new Error(advice);
  const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
  try {
    await run('apt-get', ['update', '-qq'], options);
    await run('apt-get', ['install', '-qq', '-y', '--no-install-recommends', ...PACKAGES], options);
  } catch (cause) {
    throw new Error(advice, { cause });
  }
}

/** One case for each layout and N, in UUIDs a second. Throws if a layout reads back anything but what was written. */
export async function measure({ quick = false } = {}) {
  if (!(await canCompile())) await installPackages();
  await mkdir(DATA_DIR, { recursive: true });
  await run('g++', ['-std=c++17', '-O2', SOURCE, '-o', PROGRAM, '-lrocksdb', '-pthread']);

  const { largestN, minimumSeconds, limitSeconds } = quick ? QUICK : FULL;
  // Beside the other data, since the system's temporary folder may be in memory.
  const scratch = await mkdtemp(join(DATA_DIR, 'layouts-'));
  try {
    const { stdout } = await run(PROGRAM, [scratch, largestN, minimumSeconds, limitSeconds].map(String));
    return { quick, ...JSON.parse(stdout) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

const formatCount = new Intl.NumberFormat('en-US').format;
const formatRate = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 }).format;
const tableRow = (cells) => `| ${cells.join(' | ')} |`;

function rateTable(cases) {
  const layouts = Object.keys(COLUMN_NAMES);
  const headings = ['put', 'get'].flatMap((verb) => layouts.map((layout) => `\`${verb}${COLUMN_NAMES[layout]}\``));
  const rows = [...new Set(cases.map(({ n }) => n))].map((n) => {
    const row = layouts.map((layout) => cases.find((found) => found.n === n && found.layout === layout));
    const rates = (field) => row.map((found) => `${formatRate(found[field])}${found.cutOff ? ' †' : ''}`);
    return [formatCount(n), ...rates('writtenPerSecond'), ...rates('readPerSecond')];
  });
  return [['N', ...headings], Array(headings.length + 1).fill('---:'), ...rows].map(tableRow).join('\n');
}

function cutOffNotes({ cases, limitSeconds }) {
  const stops = cases
    .filter(({ cutOff }) => cutOff)
    .map(({ layout, reached, n }) => `\`put${COLUMN_NAMES[layout]}\` at ${formatCount(reached)} of ${formatCount(n)}`);
  if (stops.length === 0) return [];
  return [
    `† Cut off after ${limitSeconds} s: ${stops.join('; ')}. These rates are for the UUIDs written by then, not for N.`,
  ];
}

/** The section of docs/performance.md for a result of `measure`. */
export function report(result) {
  const { rocksdbVersion, uuidBytes, blockBytes, cases } = result;
  const method = [
    `A C++ program on RocksDB ${rocksdbVersion} appends N seeded random ${uuidBytes}-byte UUIDs, one at a time, under one key in four layouts: one value rewritten on each append (\`putList\`), RocksDB's merge operator (\`putMerge\`), one key per UUID (\`putRange\`) and packed blocks (\`putBlocks\`), the last two read by prefix scan.`,
    `The first three write every append to the write-ahead log, unsynced, whereas \`putBlocks\` holds UUIDs in memory, where a crash would lose them, and writes once per ${formatCount(blockBytes / uuidBytes)} (${blockBytes / 1024} KiB) and at the end of the list.`,
    'Reads follow an untimed flush and reopen, with no block cache or compression but a warm operating-system cache, and are checked against what was written; short cases repeat, each list under a fresh key.',
  ].join('\n');
  const paragraphs = ['## Why packed blocks', method, 'UUIDs a second:', rateTable(cases), ...cutOffNotes(result)];
  return `${paragraphs.join('\n\n')}\n`;
}
