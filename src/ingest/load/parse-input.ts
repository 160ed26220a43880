import { pMapIterable } from 'p-map';
import type { Dataset } from '../../model/dataset.js';
import { badInput } from '../../model/errors.js';
import type { Limits } from '../../model/limits.js';
import { formatTime, UNIT_MS } from '../../model/time.js';
import type { Input, ReadOptions } from '../../sources/split.js';
import { splitInput } from '../../sources/split-input.js';
import type { ParsedBatch } from '../tasks/gather.js';
import type { Workshop } from '../workshop.js';
import type { LoadRequest, LoadSettings } from './request.js';

const FLUSH_AFTER_MS = 500;

export interface Parsed extends ParsedBatch {
  readonly inputBytes: number;
}

function readOptions(dataset: Dataset, request: LoadRequest, { replace }: LoadSettings, limits: Limits): ReadOptions {
  const keepsGoing = request.onRejected !== undefined;
  if (!replace) return { keepsGoing, limits };
  const [fromMs, toMs] = [replace.from, replace.to].map((tick) => tick * UNIT_MS[dataset.granularity]);
  const reason = `It is outside ${formatTime(fromMs)}/${formatTime(toMs)}, the range being replaced. Widen --replace, or load it separately.`;
  return { keepsGoing, limits, within: { fromMs, toMs, reason } };
}

/** An input's batches in order, parsed side by side. At a bad record, it gives the rows before it and then throws. */
export async function* parseInput(
  workshop: Workshop,
  {
    dataset,
    request,
    settings,
  }: { readonly dataset: Dataset; readonly request: LoadRequest; readonly settings: LoadSettings },
  input: Input,
): AsyncGenerator<Parsed> {
  const { limits, splitBytes } = workshop.services;
  const options = readOptions(dataset, request, settings, limits);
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
