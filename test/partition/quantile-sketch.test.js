import fc from 'fast-check';
import { expect, test } from 'vitest';
import { QuantileSketch } from '../../src/partition/quantile-sketch.js';
import { mix } from '../../src/util/random.js';
import { check } from '../support/property.js';

const compare = (a, b) => a - b;

test('ranks stay within 3.3 / k of all items, however sketches are merged, in memory for about 3k items', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 8000 }), { minLength: 1, maxLength: 40, size: 'max' });
  const property = fc.property(
    fc.constantFrom(50, 200, 800),
    sizes,
    fc.constantFrom('mixed', 'apart', 'skewed'),
    fc.nat(),
    (k, splits, spread, seed) => {
      let draws = seed;
      const draw = {
        mixed: () => mix(draws++),
        apart: (split) => split * 2 ** 32 + mix(draws++),
        skewed: () => Math.floor(2 ** 32 / (1 + mix(draws++))),
      }[spread];
      const lists = splits.map((length, split) => Float64Array.from({ length }, () => draw(split)).sort());
      const sketches = lists.map((list, index) => {
        const sketch = new QuantileSketch(k, compare, seed + index);
        sketch.addSorted(list.length, (position) => list[position]);
        return sketch;
      });
      while (sketches.length > 1) {
        const { levels } = sketches.pop();
        sketches[mix(draws++) % sketches.length].merge(structuredClone(levels));
      }
      const all = Float64Array.from(lists.flatMap((list) => [...list])).sort();
      const weighted = sketches[0].weighted();
      let estimate = 0;
      let rank = 0;
      let worst = 0;
      for (const [index, { item, weight }] of weighted.entries()) {
        estimate += weight;
        while (all[rank] <= item) rank++;
        if (weighted[index + 1]?.item !== item) worst = Math.max(worst, Math.abs(estimate - rank));
      }
      expect(estimate).toBe(all.length);
      expect(worst / all.length).toBeLessThanOrEqual(3.3 / k);
      expect(weighted.length).toBeLessThanOrEqual(3 * k + 100);
    },
  );
  check(property, 40);
});
