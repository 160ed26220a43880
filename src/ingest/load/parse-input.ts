import { pMapIterable } from 'p-map';
import { badInput } from '../../model/errors.js';
import { describeExpiry } from '../../model/retention.js';
import { ALL_TIME, formatTime, UNIT_MS } from '../../model/time.js';
import type { Input, ReadOptions } from '../../sources/split.js';
import { splitInput } from '../../sources/split-input.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { oldestAdmittedMs } from '../expiry.js';
import type { ParsedBatch } from '../tasks/gather.js';
import type { Workshop } from '../workshop.js';
import type { LoadRequest, LoadSettings } from './request.js';

const FLUSH_AFTER_MS = 500;

export interface Parsed extends ParsedBatch {
  readonly inputBytes: number;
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

/** An input's batches in order, parsed side by side. At a bad record, it gives the rows before it and then throws. */
export async function* parseInput(
  workshop: Workshop,
  {
    writer,
    request,
    settings,
  }: { readonly writer: DatasetWriter; readonly request: LoadRequest; readonly settings: LoadSettings },
  input: Input,
): AsyncGenerator<Parsed> {
  const { limits, splitBytes } = workshop.services;
  const { dataset } = writer;
  const options = { keepsGoing: request.onRejected !== undefined, limits, within: admittedTimes(writer, settings) };
  const splits = splitInput(input, dataset, {
    limits,
    splitBytes,
    encoding: request.options.encoding,
    flushAfterMs: Number.isFinite(settings.publishEvery) ? FLUSH_AFTER_MS : undefined,
    scratchDir: workshop.scratchDir,
    signal: workshop.signal,
    onNotice: (message) => request.onNotice?.(message),
  });
  const results = pMapIterable(
    splits,
    async (split) => ({ split, ...(await workshop.run('parse', { split, dataset, options })) }),
    {
      concurrency: workshop.concurrency,
    },
  );
  let position = 1;
  for await (const { split, ...parsed } of results) {
    position += split.positionsBefore;
    const { unit, inputBytes } = split;
    const rejected = parsed.badRecords.map(({ offset, ...bad }) => ({
      file: input.name,
      unit,
      position: position + offset,
      ...bad,
    }));
    if (rejected.length > 0) await request.onRejected?.(rejected);
    yield { ...parsed, inputBytes };
    if (rejected.length > 0 && !options.keepsGoing) {
      throw badInput(`${input.name}, ${unit} ${rejected[0].position}: ${rejected[0].problem}`);
    }
    position += parsed.positions;
  }
}
