import { mix } from './hash.js';

/** One of `rows` from each of `count` equal stretches, at random, since a fixed stride could fall in step with the data. */
export function samplePositions(rows: number, count: number): Uint32Array {
  const stride = rows / count;
  const positions = new Uint32Array(count);
  for (let index = 0; index < count; index++)
    positions[index] = index * stride + (mix(rows + index) % Math.floor(stride));
  return positions;
}
