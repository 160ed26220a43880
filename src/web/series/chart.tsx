// The time series chart, with its legend and drag to zoom.
import { useMemo, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Span } from '../api/extent.js';
import { type Bucket, type Series, spanOf } from '../api/series.js';
import { Plot } from '../parts/plot.js';
import { axis, colour, timeAxis } from '../parts/plot-style.js';
import { formatAmount } from '../view/format.js';
import { formatBucket } from '../view/time.js';

const HEIGHT = 300;
/** With more buckets than this, bars blur together, so an area is drawn instead. */
const BARS_MAX = 200;
const DRAG_PIXELS_MIN = 6;
const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 4 });

function lineStyle(index: number, kind: 'bars' | 'area' | 'line'): uPlot.Series {
  const stroke = colour(`line-${index}`);
  if (kind === 'bars') {
    return { fill: stroke, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.8, 120] }) };
  }
  // A value between two gaps has no line, so it needs a point however crowded the chart is.
  const isolatedPoints: uPlot.Series.Points.Filter = ({ data }, line, showsAll) => {
    const values = Array.from(data[line]);
    const isIsolated = (at: number) => values[at] !== null && values[at - 1] == null && values[at + 1] == null;
    return showsAll ? null : [...values.keys()].filter(isIsolated);
  };
  const points = { size: 5, space: 40, fill: stroke, filter: isolatedPoints };
  return { stroke, width: 1.5, points, fill: kind === 'area' ? `${stroke}22` : undefined };
}

/** Keeps both ends, since long keys often differ only at one of them. */
const shortened = (label: string): string => (label.length > 32 ? `${label.slice(0, 15)}…${label.slice(-15)}` : label);

/** The span of the buckets that a drag selected. */
function draggedSpan(plot: uPlot, buckets: readonly Bucket[]): Span {
  const { left, width } = plot.select;
  return { fromMs: buckets[plot.posToIdx(left)].fromMs, toMs: buckets[plot.posToIdx(left + width)].toMs };
}

export function Chart({ series, onZoom }: { series: Series; onZoom: (span: Span) => void }) {
  const { buckets, groups, all } = series;
  const { figure, granularity, zone } = series.query;
  const lines = groups.length > 0 ? groups : [all];
  const isAdditive = ['total', 'sum', 'integral'].includes(figure.kind) && !figure.isCumulative;
  const isWhole = figure.kind === 'total' || figure.kind === 'distinct';
  const kind = groups.length > 0 || !isAdditive ? 'line' : buckets.length <= BARS_MAX ? 'bars' : 'area';
  const [hovered, setHovered] = useState<number | null>();
  // uPlot keeps its callbacks across renders, so they read the current props from a ref.
  const latest = useRef({ series, onZoom });
  latest.current = { series, onZoom };

  const data = useMemo(
    (): uPlot.AlignedData => [
      buckets.map(({ fromMs, toMs }) => (fromMs + toMs) / 2),
      ...lines.map(({ amounts }) => amounts.map((amount) => (amount === null ? null : Number(amount)))),
    ],
    [series],
  );
  const timeRange = (): uPlot.Range.MinMax => {
    const { fromMs, toMs } = spanOf(latest.current.series) as Span;
    return [fromMs, toMs];
  };
  const zoom = (plot: uPlot): void => {
    if (plot.select.width < DRAG_PIXELS_MIN) return;
    latest.current.onZoom(draggedSpan(plot, latest.current.series.buckets));
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  const options = (): Omit<uPlot.Options, 'width' | 'height'> => ({
    ms: 1,
    tzDate: (ms) => uPlot.tzDate(new Date(ms), zone),
    legend: { show: false },
    cursor: { y: false, drag: { setScale: false } },
    scales: {
      x: { range: timeRange },
      y: { range: (_plot, min, max) => uPlot.rangeNum(Math.min(0, min), Math.max(0, max) || Number(!min), 0.1, true) },
    },
    axes: [
      timeAxis(zone),
      {
        ...axis(),
        size: 56,
        ...(isWhole && { incrs: WHOLE_STEPS }),
        values: (_plot, ticks) => ticks.map((tick) => COMPACT.format(tick)),
      },
    ],
    series: [{}, ...lines.map((_, index) => lineStyle(index, kind))],
    hooks: { setCursor: [({ cursor }) => setHovered(cursor.idx)], setSelect: [zoom] },
  });

  const at = hovered != null && hovered < buckets.length ? hovered : undefined;
  return (
    <>
      <Plot
        label={`${figure.label} by ${granularity.toLowerCase()}. The table has the same figures.`}
        height={HEIGHT}
        shape={`${kind} ${lines.length} ${isWhole} ${zone}`}
        options={options}
        data={data}
      />
      <ul class="legend" aria-label="Legend">
        <li class="muted when">
          {at === undefined ? 'Whole range' : formatBucket(buckets[at].fromMs, granularity, zone)}
        </li>
        {lines.map(({ label, overall, amounts }, index) => (
          <li key={index}>
            <i style={{ background: `var(--line-${index})` }} />
            <span title={label}>{shortened(label)}:</span>{' '}
            <b>{formatAmount(at === undefined ? overall : amounts[at])}</b>
          </li>
        ))}
      </ul>
    </>
  );
}
