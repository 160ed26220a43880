// How the chart draws bars, areas and lines.
import type uPlot from 'uplot';
import type { Span } from '../api/extent.js';
import { colour } from '../parts/plot-style.js';

const BAR_SHARE = 0.8;
const BAR_PIXELS_MAX = 120;

/** Each bar stays within its own bucket. uPlot would give all one width, which is too much for a partial bucket. */
export function barStyle(spans: () => readonly Span[]): uPlot.Series {
  const paths: uPlot.Series.PathBuilder = (plot, line) => {
    const fill = new Path2D();
    const bottom = plot.valToPos(0, 'y', true);
    for (const [row, { fromMs, toMs }] of spans().entries()) {
      const [left, right] = [fromMs, toMs].map((ms) => plot.valToPos(ms, 'x', true));
      const width = Math.max(1, Math.min(BAR_SHARE * (right - left), BAR_PIXELS_MAX * devicePixelRatio));
      const top = plot.valToPos(plot.data[line][row] ?? 0, 'y', true);
      fill.rect(Math.round((left + right - width) / 2), top, Math.round(width), bottom - top);
    }
    return { fill };
  };
  return { fill: colour('line-0'), width: 0, points: { show: false }, paths };
}

/** A value between two gaps has no line, so it needs a point however crowded the chart is. */
const isolatedPoints: uPlot.Series.Points.Filter = ({ data }, line, showsAll) => {
  const values = Array.from(data[line]);
  const isIsolated = (at: number) => values[at] !== null && values[at - 1] == null && values[at + 1] == null;
  return showsAll ? null : [...values.keys()].filter(isIsolated);
};

export function lineStyle(index: number, isFilled: boolean): uPlot.Series {
  const stroke = colour(`line-${index}`);
  const points = { size: 5, space: 40, fill: stroke, filter: isolatedPoints };
  return { stroke, width: 1.5, points, fill: isFilled ? `${stroke}22` : undefined };
}
