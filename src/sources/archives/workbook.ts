// Reads the one sheet of data in an xlsx workbook, as CSV, so that titles, headers and cells follow the same rules.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { describeBytes, raiseLimitHint } from '../../model/limits.js';
import { badInput, limitExceeded, quote } from '../../util/errors.js';
import { listNames } from '../columns/columns.js';
import type { Input } from '../split.js';
import type { ArchiveEntry, ArchiveOptions } from './archive.js';
import type { SheetText } from './workbook-worker.js';

/** The built file, also when this module runs from its source. */
const WORKER_FILE = new URL('../../../dist/sources/archives/workbook-worker.js', import.meta.url);
/** A cell that holds an error, or a formula with no stored result. The library reads both as empty. */
const NO_RESULT = /<(?:\w+:)?c [^>]*t="e"|<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*<\/f>(?:<v ?\/>|<v><\/v>)?<\/c>/;

/** Cells that are merged over several rows. Only the first has the value. */
const MERGED_ROWS = /mergeCell ref="[A-Z]+(\d+):[A-Z]+(?!\1")\d+"/;
const NOTICES = new Map([
  [NO_RESULT, 'Some cells hold an error such as #N/A, or a formula with no saved result. They are read as empty.'],
  [
    MERGED_ROWS,
    'Some cells are merged over several rows, and are read as empty in all but the first. If they are in the table, unmerge and fill them.',
  ],
]);

/** The library unpacks the workbook in memory, trusting the sizes that it states. So they are verified first. */
async function checkParts(name: string, parts: readonly ArchiveEntry[], { limits, onNotice }: ArchiveOptions) {
  const read = parts.filter(({ path }) => /\.(?:xml|rels)$/.test(path));
  if (read.reduce((bytes, { sizeBytes }) => bytes + sizeBytes, 0) > limits.workbookBytes)
    throw limitExceeded(
      `${name}: The workbook unpacks to more than ${describeBytes(limits.workbookBytes)}. Save the sheet as CSV, ${raiseLimitHint('workbookBytes')}`,
    );
  const notices = new Set<string>();
  for (const { path, chunks } of read) {
    let tail = '';
    for await (const chunk of chunks) {
      if (!path.startsWith('xl/worksheets/')) continue;
      const text = tail + chunk.toString('latin1');
      for (const [pattern, notice] of NOTICES) if (pattern.test(text)) notices.add(notice);
      tail = text.slice(-1024);
    }
  }
  for (const notice of notices) onNotice(`${name}: ${notice}`);
}

function chooseSheet(name: string, sheets: readonly SheetText[], { sheet, onNotice }: ArchiveOptions) {
  const namesOf = (some: readonly SheetText[]): string => listNames(some.map((each) => each.name));
  if (sheet !== undefined) {
    const named = sheets.find((each) => each.name === sheet);
    if (named) return named;
    throw badInput(`${name}: There is no sheet ${quote(sheet)}. Give --sheet one of ${namesOf(sheets)}.`);
  }
  const filled = sheets.filter(({ csv }) => csv.length > 0);
  const tables = filled.some(({ isTable }) => isTable) ? filled.filter(({ isTable }) => isTable) : filled;
  if (tables.length > 1)
    throw badInput(`${name}: The workbook has several sheets of data: ${namesOf(tables)}. Choose one with --sheet.`);
  const others = filled.filter((each) => each !== tables[0]);
  if (others.length > 0) onNotice(`${name}: Passing over the sheets that hold no table: ${namesOf(others)}.`);
  return tables[0] ?? sheets[0];
}

/** `parts` are the files of the zip archive at `path`. */
export async function* sheetOf(
  { name, sizeBytes = 0 }: Input,
  path: string,
  parts: readonly ArchiveEntry[],
  options: ArchiveOptions,
): AsyncGenerator<ArchiveEntry> {
  await checkParts(name, parts, options);
  // Parsing takes seconds without a pause, which a server's own thread cannot spare.
  const worker = new Worker(WORKER_FILE, { workerData: path, execArgv: [] });
  const [sheets] = await once(worker, 'message', { signal: options.signal })
    .catch((error) => {
      options.signal?.throwIfAborted();
      throw badInput(`${name}: The workbook cannot be read (${error.message}). Save it again, or as CSV.`);
    })
    .finally(() => worker.terminate());
  const { name: sheet, csv, ambiguous } = chooseSheet(name, sheets, options);
  if (ambiguous !== undefined)
    throw badInput(
      `${name}/${sheet}: The text ${quote(ambiguous)} is ambiguous, since other cells have decimal commas. Convert these cells to numbers.`,
    );
  async function* chunks(): AsyncGenerator<Buffer> {
    yield Buffer.from(csv.buffer, csv.byteOffset, csv.length);
  }
  yield { path: sheet, sizeBytes: csv.length, isSheet: true, chunks: chunks(), bytesRead: () => sizeBytes };
}
