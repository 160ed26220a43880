// Refuses the selections for which a gauge's figures would mean nothing.
import { ID_COLUMN, measureColumn } from '../../model/filter/event-conditions.js';
import { outlineOf } from '../../model/filter/searchable.js';
import type { Gauge } from '../../model/schema/dataset.js';
import { badInput } from '../../util/errors.js';
import type { Selection } from '../plan/selection.js';

/** The gauges whose figures a count selects, at any depth. */
export interface GaugeUse {
  readonly gauges: readonly Gauge[];
  readonly hasIntegral: boolean;
}

export function checkWithinSeries(gauges: readonly Gauge[], verb: 'filtered' | 'grouped', names: readonly string[]) {
  for (const { name, per } of gauges) {
    const outside = names.find((other) => !per.includes(other));
    if (outside === undefined) continue;
    const series = per.length > 0 ? `a level for each ${per.join(' and ')}` : 'one level in all';
    throw badInput(
      `The gauge ${name} has ${series}, so its latest and integral cannot be ${verb} by ${outside}. ` +
        `Leave ${outside} out, or ask for the other fields in a count of their own.` +
        (verb === 'filtered' ? " A token's pin is a filter too." : ''),
    );
  }
}

export function checkGaugeUse({ dataset, filter, range }: Selection, { gauges, hasIntegral }: GaugeUse): void {
  if (gauges.length === 0) return;
  const fieldOf = (column: string): string =>
    (column === ID_COLUMN ? dataset.eventId?.field : dataset.measures.find((each) => measureColumn(each) === column))
      ?.name ?? column;
  checkWithinSeries(gauges, 'filtered', outlineOf(filter).dimensions.map(fieldOf));
  if (hasIntegral && !Number.isFinite(range.to - range.from))
    throw badInput('integral needs a range with both ends. Give a period, or timestampFrom and timestampTo.');
}

/** The ticks whose events can change an answer: with a gauge, those before the range too. */
export function reachOf({ range }: Selection, gauges: readonly Gauge[]): Selection['range'] {
  return gauges.length > 0 ? { from: -Infinity, to: range.to } : range;
}
