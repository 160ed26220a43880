// The types of a load's request, progress and result, and the validation of its options.
import type { Dataset, PartitionOptions } from '../../model/schema/dataset.js';
import { checkPartitionOptions } from '../../model/schema/partition-options.js';
import { type TickRange, timeFromArgument } from '../../model/time/time.js';
import { readExactRange } from '../../model/time/time-range.js';
import { declaredOptions } from '../../partition/partition-plan.js';
import type { Input } from '../../sources/split.js';
import { badInput, quote, withErrorPrefix } from '../../util/errors.js';
import { checkExpectation } from '../delete/replacer.js';
import { checkKey } from '../live/event-input.js';

/** The flags of `load`, as plain data. */
export interface LoadOptions extends PartitionOptions {
  readonly workers?: number;
  readonly publish?: 'ATOMIC' | 'EARLY';
  readonly publishEvery?: number;
  /** `FROM/TO`. */
  readonly replace?: string;
  readonly amend?: boolean;
  readonly expectRemoved?: number;
  readonly key?: string;
  readonly dryRun?: boolean;
  readonly encoding?: string;
  readonly records?: string;
  readonly sheet?: string;
}

/** A client that uploads a file supplies `digest` and `senderPath`, since the server sees only a stream. */
export type LoadInput = Input & { readonly digest?: string; readonly senderPath?: string };

export interface RejectedRecord {
  readonly file: string;
  readonly unit: 'line' | 'row';
  readonly position: number;
  readonly problem: string;
  readonly text: string;
}

export type LoadPhase = 'reading' | 'sketching' | 'shuffling' | 'merging' | 'indexing' | 'publishing';

export interface LoadProgress {
  readonly phase: LoadPhase;
  readonly eventsRead: number;
  readonly eventsPublished: number;
  /** The fraction of the work done, from 0 to 1. Undefined while an input of unknown size is being read. */
  readonly share: number | undefined;
}

export interface LoadRequest {
  readonly inputs: readonly LoadInput[];
  readonly options: LoadOptions;
  /** The `sub` of the token that asked for it. */
  readonly subject?: string;
  readonly signal?: AbortSignal;
  readonly onNotice?: (message: string) => void;
  readonly onProgress?: (progress: LoadProgress) => void;
  /** If given, bad records go here and the rest are loaded. */
  readonly onRejected?: (records: readonly RejectedRecord[]) => Promise<void>;
}

export interface LoadResult {
  readonly id: string;
  /** Whether `undoLoad` would take its events out again. */
  readonly undoable: boolean;
  /** The events that this load added, or for a dry run would add. */
  readonly events: number;
  readonly removed: number;
  /** Events skipped because their ids were already seen, or because an earlier attempt had published them. */
  readonly duplicates: number;
  /** The duplicates whose content differs from that of the event with their id. */
  readonly conflicts: number;
  readonly rejected: number;
  /** Inputs whose content was already loaded. */
  readonly skipped: readonly string[];
  readonly segments: number;
  readonly version: number;
  readonly dryRun: boolean;
}

const PUBLISH_EVERY_DEFAULT = 2_000_000;

export interface LoadSettings {
  readonly declared: PartitionOptions;
  readonly replace: TickRange | undefined;
  /** Whether it replaces or amends. It then skips no input, and resumes none. */
  readonly overwrites: boolean;
  /** Infinite for an atomic load. */
  readonly publishEvery: number;
}

function readReplace(dataset: Dataset, text: string): TickRange {
  const bounds = text.split('/').map(timeFromArgument);
  if (bounds.length !== 2) {
    throw badInput(`--replace ${quote(text)} is not a range. Write FROM/TO, such as 2024-05-01/2024-05-02.`);
  }
  return withErrorPrefix('--replace', () =>
    readExactRange(dataset, { timestampFrom: bounds[0], timestampTo: bounds[1] }),
  );
}

export function checkLoadOptions(dataset: Dataset, options: LoadOptions): LoadSettings {
  const { by, on, timeChunk, targetRows, maxRows, bounds, splitAbove, sketchK, publishEvery, replace } = options;
  const { amend = false, expectRemoved } = options;
  const declared = declaredOptions(dataset, { by, on, timeChunk, targetRows, maxRows, bounds, splitAbove, sketchK });
  checkPartitionOptions(dataset, declared);
  checkKey(options.key);
  const isEarly = options.publish === 'EARLY';
  if (isEarly && replace !== undefined) {
    throw badInput(
      '--publish early cannot go with --replace: readers would see the range half replaced. Publish atomically.',
    );
  }
  if (amend && (isEarly || replace !== undefined))
    throw badInput(`--amend cannot go with ${isEarly ? '--publish early' : '--replace'}. Drop one of them.`);
  if (amend && !dataset.eventId)
    throw badInput(`${dataset.name} has no @eventId, so --amend cannot tell its events apart. Use --replace.`);
  if (expectRemoved !== undefined && !amend && replace === undefined)
    throw badInput('--expect-removed needs --replace or --amend, since no other load removes events.');
  checkExpectation(expectRemoved);
  if (!isEarly && publishEvery !== undefined)
    throw badInput('--publish-every needs --publish early. Add that, or drop it.');
  for (const [flag, count] of [
    ['--publish-every', publishEvery],
    ['--workers', options.workers],
  ] as const) {
    if (count !== undefined && !(Number.isInteger(count) && count >= 1))
      throw badInput(`${flag} is ${count}. Give a whole number from 1 up.`);
  }
  return {
    declared,
    replace: replace === undefined ? undefined : readReplace(dataset, replace),
    overwrites: amend || replace !== undefined,
    publishEvery: isEarly ? (publishEvery ?? PUBLISH_EVERY_DEFAULT) : Infinity,
  };
}
