// Finds the first of a load's files that has events to infer from, within archives too, without consuming any input.
import { DEFAULT_LIMITS } from '../../model/limits.js';
import { Members, needsRandomAccess } from '../archives/members.js';
import { ChunkReader } from '../io/chunk-reader.js';
import { tee } from '../io/tee.js';
import type { Input } from '../split.js';
import { type SampleOptions, spooled } from './sample-input.js';

/** A stream whose whole content would have to be replayed is copied to a file. */
async function replayable(input: Input, options: SampleOptions): Promise<{ preview: Input; replay: Input }> {
  if (input.path || input.ranges) return { preview: input, replay: input };
  const { preview, replay } = tee(input);
  const reader = new ChunkReader(preview.open(), options.signal);
  const magic = await reader.peek(4).finally(() => reader.close());
  return tee(needsRandomAccess(magic) ? await spooled(replay, options) : replay);
}

/**
 * Calls `read` for one file after another, until it gives a result. Streams among `inputs` are replaced with ones that
 * replay them.
 */
export async function readFirstFile<Result>(
  inputs: Input[],
  options: SampleOptions,
  read: (file: Input) => Promise<Result | undefined>,
): Promise<Result | undefined> {
  // The load itself gives the notices.
  const members = new Members(inputs, { ...options, limits: options.limits ?? DEFAULT_LIMITS, onNotice() {} });
  for (const [index, input] of inputs.entries()) {
    const { preview, replay } = await replayable(input, options);
    inputs[index] = replay;
    for await (const file of members.of(preview)) {
      const result = await read(file);
      if (result !== undefined) return result;
    }
  }
  return undefined;
}
