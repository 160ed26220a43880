// The first and last tick of all matching events. The rows of each entry must be in time order.
import type { RowVector } from '../../columnar/row-vector.js';
import type { Accumulator, ScannedBlock } from './accumulator.js';

export class ExtentAccumulator implements Accumulator {
  firstTick = Infinity;
  lastTick = -Infinity;
  /** A rollup tells only the step in which an event lies. The true ticks are less than this many further in. */
  stepTicks = 1;

  reserve(): void {}

  add({ block: { ticks }, isDirectory, stepTicks }: ScannedBlock, vector: RowVector): void {
    this.stepTicks = Math.max(this.stepTicks, stepTicks);
    for (let entry = 0; entry < vector.length; entry++) {
      const last = ticks.at(vector.endOf(entry) - (isDirectory ? 0 : 1));
      this.firstTick = Math.min(this.firstTick, ticks.at(vector.starts[entry]) * stepTicks);
      this.lastTick = Math.max(this.lastTick, (last + 1) * stepTicks - 1);
    }
  }
}
