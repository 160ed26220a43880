// Colours and axes shared by all plots.
import { DateTime } from 'luxon';
import type uPlot from 'uplot';
import { DAY_MS } from '../view/granularity.js';

const FONT = '12px system-ui, sans-serif';
const TICK_SPACE = 84;
/** A label of the time axis is centred on its tick, which may be at either edge of the plot. */
const TIME_LABEL_OVERHANG = 40;
export const PADDING: uPlot.Padding = [12, TIME_LABEL_OVERHANG, 0, 0];

/** Resolves a CSS colour variable, since a canvas cannot use `var()`. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function axis(): uPlot.Axis {
  return { stroke: colour('muted'), font: FONT, grid: { stroke: colour('grid'), width: 1 }, ticks: { show: false } };
}

const LABEL_MARGIN = 16;

/** For a vertical axis, which is made as wide as its longest label. */
export function sideAxis(): uPlot.Axis {
  const size = ({ ctx }: uPlot, labels: readonly string[] | null): number => {
    // uPlot remembers the font that it set last, so that one must be put back.
    ctx.save();
    ctx.font = FONT;
    const widths = (labels ?? []).map((label) => ctx.measureText(label).width);
    ctx.restore();
    return Math.ceil(Math.max(TIME_LABEL_OVERHANG, ...widths.map((width) => width + LABEL_MARGIN)));
  };
  return { ...axis(), size };
}

/** The formats of a tick label's two lines. The second is shown only where it differs from the previous tick's. */
function tickFormats(stepMs: number): [string, string] {
  if (stepMs >= 365 * DAY_MS) return ['yyyy', ''];
  if (stepMs >= 28 * DAY_MS) return ['MMM', 'yyyy'];
  if (stepMs >= DAY_MS) return ['MMM d', 'yyyy'];
  if (stepMs >= 60_000) return ['HH:mm', 'yyyy-MM-dd'];
  return [stepMs >= 1000 ? 'HH:mm:ss' : 'HH:mm:ss.SSS', 'yyyy-MM-dd'];
}

/** For a scale in milliseconds. `isByMonth` keeps the ticks to the first days of months. */
export function timeAxis(zone: string, isByMonth = false): uPlot.Axis {
  return {
    ...axis(),
    size: 44,
    // Over many months, ticks on their first days read better than ticks every so many days.
    space: (_plot, _axis, fromMs, toMs, width) =>
      Math.max(TICK_SPACE, isByMonth || toMs - fromMs > 120 * DAY_MS ? (width * 28 * DAY_MS) / (toMs - fromMs) : 0),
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
