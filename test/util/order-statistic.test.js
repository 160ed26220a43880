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
    // The sample is then every 40th value.
    const spy = vi.spyOn(Math, 'random').mockReturnValue(0);
    onTestFinished(() => spy.mockRestore());
    for (const bias of [0, -range, range]) {
      const values = times(40 * 1024, (index) => random.below(range) - 20 + (index % 40 === 0 ? bias : 0));
      const list = new NumberChunks(new ChunkPool());
      for (const value of values.slice(0, 5000)) list.push(value);
      list.pushAll(Float64Array.from(values.slice(5000)));
      const sorted = Float64Array.from(values).sort();
      const positions = [0, 1, values.length - 1, ...times(6, () => random.below(values.length))];
      expect(positions.map((position) => runWhole(nthSmallest(list, position)))).toEqual(
        positions.map((position) => sorted[position]),
      );
    }
  },
);
