import { expect, onTestFinished, test, vi } from 'vitest';
import { ChunkPool, NumberChunks } from '../../src/util/number-chunks.js';
import { nthSmallest } from '../../src/util/order-statistic.js';
import { runWhole } from '../../src/util/scheduling/time-slicer.js';
import { Random } from '../soak/random.js';
import { times } from '../support/store.js';

test.each([1, 2, 50, 1e9])(
  'any position is found among %i different values, even from a sample that misleads',
  (range) => {
    const random = new Random(range);
    // The sample then has only values whose position is a multiple of 40.
    const spy = vi.spyOn(Math, 'random').mockReturnValue(0);
    onTestFinished(() => spy.mockRestore());
    for (const [length, bias] of [40 * 48, 40 * 1024].flatMap((size) =>
      [0, -range, range].map((each) => [size, each]),
    )) {
      const values = times(length, (index) => random.below(range) - 20 + (index % 40 === 0 ? bias : 0));
      const list = new NumberChunks(new ChunkPool());
      for (const value of values.slice(0, 500)) list.push(value);
      list.pushAll(Float64Array.from(values.slice(500)));
      const sorted = Float64Array.from(values).sort();
      const positions = [0, 1, values.length - 1, ...times(6, () => random.below(values.length))];
      expect(positions.map((position) => runWhole(nthSmallest(list, position)))).toEqual(
        positions.map((position) => sorted[position]),
      );
    }
  },
);
