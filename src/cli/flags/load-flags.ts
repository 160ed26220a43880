// The flags that `load` and `serve FILE` share.
import type { Command } from 'commander';
import { MEMORY_MIB_DEFAULT, MEMORY_MIB_MIN, withinMemory } from '../../engine/settings.js';
import type { LoadOptions } from '../../ingest/load/request.js';
import type { PartitionMethod } from '../../model/schema/dataset.js';
import { flag, list, oneOf, wholeNumber } from './flags.js';
import type { StoreFlags } from './store-flags.js';

export interface LoadFlags extends StoreFlags, Omit<LoadOptions, 'by' | 'on'> {
  readonly partition?: PartitionMethod;
  readonly partitionOn?: string[];
  readonly rejects?: string;
  readonly memoryMb?: number;
}

export function engineSize({ memoryMb = MEMORY_MIB_DEFAULT, workers }: LoadFlags): ReturnType<typeof withinMemory> {
  return withinMemory(memoryMb, workers);
}

/** The flags that say how to read a file, which `inspect` takes too. */
export function addReadingFlags(command: Command): Command {
  return command
    .addOption(flag('--encoding <label>', 'the encoding of text files, such as windows-1252 (default: utf-8)'))
    .addOption(flag('--records <path>', 'in JSON that wraps several lists, the one with the events'))
    .addOption(flag('--sheet <name>', 'in a workbook with several sheets of data, the one to read'));
}

export function addLoadFlags(command: Command): Command {
  const count = wholeNumber(1);
  command
    .addOption(
      flag('--partition <method>', 'range, hash or dynamic (default: range)').argParser(
        oneOf('range', 'hash', 'dynamic'),
      ),
    )
    .addOption(flag('--partition-on <a,b>', 'the dimensions to partition on').argParser(list))
    .addOption(
      flag('--time-chunk <unit>', 'hour, day, month, year or all').argParser(
        oneOf('hour', 'day', 'month', 'year', 'all'),
      ),
    )
    .addOption(flag('--target-rows <n>', 'the rows that a segment should hold').argParser(count))
    .addOption(flag('--max-rows <n>', 'the rows that a segment may hold').argParser(count))
    .addOption(flag('--bounds <a,b,c>', 'rising "less than" values at which to cut segments').argParser(list))
    .addOption(
      flag('--split-above <n>', 'spread a key with more rows than this over several segments').argParser(count),
    )
    .addOption(flag('--sketch-k <n>', 'the size of the quantile sketch').argParser(count))
    .addOption(
      flag('--memory-mb <n>', `the memory to aim for, in MiB (default: ${MEMORY_MIB_DEFAULT})`).argParser(
        wholeNumber(MEMORY_MIB_MIN),
      ),
    )
    .addOption(flag('--workers <n>', 'worker threads').argParser(wholeNumber(1, 256)))
    .addOption(flag('--rejects <file>', 'write bad rows to this file, and load the rest'));
  return addReadingFlags(command);
}
