// Picks a stored event whose values can be used in example queries.
import { dimensionOf, valueAt } from '../columnar/rows.js';
import { ALL_TIME, UNIT_MS } from '../model/time/time.js';
import type { Value } from '../model/values/values.js';
import { storedRows } from '../query/scan/stored-rows.js';
import type { Engine } from './engine.js';

export interface ExampleEvent {
  readonly timeMs: number;
  readonly values: ReadonlyMap<string, Value>;
}

/** Returns some event of the dataset or, if it is empty, the current time with no values. */
export async function findExampleEvent(engine: Engine, dataset = engine.dataset()): Promise<ExampleEvent> {
  const session = engine.openSession();
  try {
    for await (const rows of storedRows(session, dataset, { filter: true, range: ALL_TIME })) {
      if (rows.length === 0) continue;
      // Take the last row, because nulls sort first and make poor examples.
      const row = rows.length - 1;
      const values = dataset.dimensions.map(({ name }) => [name, valueAt(dimensionOf(rows, name), row)] as const);
      return { timeMs: rows.ticks[row] * UNIT_MS[dataset.granularity], values: new Map(values) };
    }
    return { timeMs: Date.now(), values: new Map() };
  } finally {
    session.close();
  }
}
