// Colours and axes shared by all plots.
import { DateTime } from 'luxon';
import type uPlot from 'uplot';
import { DAY_MS } from '../view/granularity.js';

const FONT = '12px system-ui, sans-serif';
const TICK_SPACE = 84;

/** Resolves a CSS colour variable, since a canvas cannot use `var()`. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function axis(): uPlot.Axis {
  return { stroke: colour('muted'), font: FONT, grid: { stroke: colour('grid'), width: 1 }, ticks: { show: false } };
}

/** The formats of a tick label's two lines. The second is shown only where it differs from the previous tick's. */
function tickFormats(stepMs: number): [string, string] {
  if (stepMs >= 365 * DAY_MS) return ['yyyy', ''];
  if (stepMs >= 28 * DAY_MS) return ['MMM', 'yyyy'];
  if (stepMs >= DAY_MS) return ['MMM d', 'yyyy'];
  if (stepMs >= 60_000) return ['HH:mm', 'yyyy-MM-dd'];
  return [stepMs >= 1000 ? 'HH:mm:ss' : 'HH:mm:ss.SSS', 'yyyy-MM-dd'];
}

/** For a scale in milliseconds. */
export function timeAxis(zone: string): uPlot.Axis {
  return {
    ...axis(),
    size: 44,
    // Over many months, ticks on their first days read better than ticks every so many days.
    space: (_plot, _axis, fromMs, toMs, width) =>
      Math.max(TICK_SPACE, toMs - fromMs > 120 * DAY_MS ? (width * 28 * DAY_MS) / (toMs - fromMs) : 0),
    values: (_plot, ticks, _axis, _space, stepMs) => {
      const [own, shared] = tickFormats(stepMs);
      const text = (ms: number, format: string) => DateTime.fromMillis(ms, { zone, locale: 'en' }).toFormat(format);
      return ticks.map((ms, index) => {
        const isNew = index === 0 || text(ms, shared) !== text(ticks[index - 1], shared);
        return isNew ? `${text(ms, own)}\n${text(ms, shared)}` : text(ms, own);
      });
    },
  };
}
