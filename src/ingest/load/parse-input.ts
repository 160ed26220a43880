// Parses one input on the workers, and reports its bad records and late columns.
import { pMapIterable } from 'p-map';
import { describeExpiry } from '../../model/time/retention.js';
import { ALL_TIME, formatTime, UNIT_MS } from '../../model/time/time.js';
import { ColumnCheck } from '../../sources/columns/column-checks.js';
import { splitInput } from '../../sources/formats.js';
import type { Input, ReadOptions, Split } from '../../sources/split.js';
import { badInput, withErrorPrefix } from '../../util/errors.js';
import type { BuildContext } from '../build/build-context.js';
import type { ParsedBatch } from '../build/tasks/gather.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { oldestAdmittedMs } from '../delete/expiry.js';
import type { LoadRequest, LoadSettings, RejectedRecord } from './request.js';

const FLUSH_AFTER_MS = 500;

const SHORT_ROW_BYTES = 8;

/** Errs on the high side. It decides whether some text is worth starting a worker for. */
export function likelyRows(textBytes = Infinity): number {
  return textBytes / SHORT_ROW_BYTES;
}

export interface Parsed extends ParsedBatch {
  readonly inputBytes: number;
  /** The hash of each row. An atomic load does not hash every row up front, so there this parses the split again. */
  hashEveryRow(): Promise<Float64Array>;
}

function admittedTimes(writer: DatasetWriter, { replace }: LoadSettings): ReadOptions['within'] {
  const { dataset } = writer;
  const oldestMs = oldestAdmittedMs(writer) ?? -Infinity;
  const { from, to } = replace ?? ALL_TIME;
  const [fromMs, toMs] = [from, to].map((tick) => tick * UNIT_MS[dataset.granularity]);
  const outside = replace
    ? `It is outside ${formatTime(fromMs)}/${formatTime(toMs)}, the range being replaced. Widen --replace, or load it separately.`
    : '';
  if (oldestMs > fromMs)
    return { fromMs: oldestMs, toMs, tooEarly: describeExpiry(dataset, oldestMs), tooLate: outside };
  return replace && { fromMs, toMs, tooEarly: outside, tooLate: outside };
}

/**
 * Parses an input's splits in parallel and yields their batches in order. Without `onRejected`, a bad record makes it
 * yield the rows before that record and then throw.
 */
export async function* parseInput(
  context: BuildContext,
  {
    writer,
    request,
    settings,
  }: { readonly writer: DatasetWriter; readonly request: LoadRequest; readonly settings: LoadSettings },
  input: Input,
  dataset = writer.dataset,
): AsyncGenerator<Parsed> {
  const { limits, splitBytes } = context.services;
  const keepsGoing = request.onRejected !== undefined;
  const isEarly = Number.isFinite(settings.publishEvery);
  const options = { keepsGoing, limits, within: admittedTimes(writer, settings), hashesEveryRow: isEarly };
  const splits = splitInput(input, dataset, {
    limits,
    splitBytes,
    keepsGoing,
    encoding: request.options.encoding,
    records: request.options.records,
    flushAfterMs: isEarly ? FLUSH_AFTER_MS : undefined,
    scratchDir: context.scratchDir,
    signal: context.signal,
    onNotice: (message) => request.onNotice?.(message),
  });
  const results = pMapIterable(
    splits,
    async (split) => ({
      split,
      ...(await context.run('parse', { split, dataset, options }, likelyRows(split.textBytes))),
    }),
    {
      concurrency: context.concurrency,
    },
  );
  const hashEveryRow = async (split: Split): Promise<Float64Array> => {
    const again = await context.run(
      'parse',
      { split, dataset, options: { ...options, hashesEveryRow: true } },
      likelyRows(split.textBytes),
    );
    await context.discard([again.batch]);
    return again.rowHashes;
  };
  const onNotice = (message: string): void => request.onNotice?.(`${input.name}: ${message}`);
  let columnCheck: ColumnCheck | undefined;
  let position = 1;
  let firstRejected: RejectedRecord | undefined;
  let hasRows = false;
  for await (const { split, ...parsed } of results) {
    position += split.positionsBefore;
    const { unit, inputBytes, sampleColumns } = split;
    columnCheck ??= sampleColumns && new ColumnCheck(dataset, input.folders, onNotice, sampleColumns);
    columnCheck?.add(parsed.columns ?? []);
    const rejected = parsed.badRecords.map(({ offset, ...bad }) => ({
      file: input.name,
      unit,
      position: position + offset,
      ...bad,
    }));
    firstRejected ??= rejected[0];
    hasRows ||= parsed.batch.rows > 0;
    if (rejected.length > 0) await request.onRejected?.(rejected);
    yield { ...parsed, inputBytes, hashEveryRow: async () => (isEarly ? parsed.rowHashes : hashEveryRow(split)) };
    if (rejected.length > 0 && !keepsGoing) {
      throw badInput(`${input.name}, ${unit} ${rejected[0].position}: ${rejected[0].problem}`);
    }
    position += parsed.positions;
  }
  withErrorPrefix(input.name, () => columnCheck?.end());
  if (firstRejected && !hasRows)
    onNotice(
      `Every record is bad. The first, ${firstRejected.unit} ${firstRejected.position}: ${firstRejected.problem}`,
    );
}
