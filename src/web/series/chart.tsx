// The time series chart, with its legend.
import { useMemo, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Span } from '../api/extent.js';
import { type Line, type Series, spanOf } from '../api/series.js';
import { Plot } from '../parts/plot.js';
import { PADDING, sideAxis, timeAxis } from '../parts/plot-style.js';
import { formatAmount } from '../view/format.js';
import { NOMINAL_MS } from '../view/granularity.js';
import { formatBucket } from '../view/time.js';
import { readGestures } from './gestures.js';
import { barStyle, lineStyle } from './line-styles.js';

const HEIGHT = 300;
/** With more buckets than this, bars blur together, so an area is drawn instead. */
const BARS_MAX = 200;
const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 4 });

interface Props {
  readonly series: Series;
  readonly onZoom: (span: Span) => void;
  /** Absent if the dataset has no events to open. */
  readonly onOpen?: (span: Span) => void;
}

function drawnLines({ groups, all, comparison }: Series): readonly Line[] {
  if (groups.length > 0) return groups;
  return comparison ? [all, comparison.now] : [all];
}

export function Chart(props: Props) {
  const { series, onOpen } = props;
  const { buckets } = series;
  const { figure, granularity, zone } = series.query;
  const lines = drawnLines(series);
  const isAdditive = ['total', 'sum', 'integral'].includes(figure.kind) && !figure.isCumulative;
  const isWhole = figure.kind === 'total' || figure.kind === 'distinct';
  const kind = series.groups.length > 0 || !isAdditive ? 'line' : buckets.length <= BARS_MAX ? 'bars' : 'area';
  const isByMonth = NOMINAL_MS[granularity] >= NOMINAL_MS.MONTH && buckets.length > 1;
  const [hovered, setHovered] = useState<number | null>();
  // uPlot keeps its callbacks across renders, so they read the current props from a ref.
  const latest = useRef(props);
  latest.current = props;
  const spans = () => latest.current.series.buckets;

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
  // Buckets differ in length, so the one under the pointer need not have the nearest centre.
  const rowAt = (ms: number): number =>
    Math.max(
      0,
      spans().findLastIndex(({ fromMs }) => fromMs <= ms),
    );
  const listen = (plot: uPlot): void => {
    const bucketAt = (left: number): Span => spans()[rowAt(plot.posToVal(left, 'x'))];
    readGestures(plot, {
      onClick: (left) => latest.current.onOpen?.(bucketAt(left)),
      onDrag: (left, right) => latest.current.onZoom({ fromMs: bucketAt(left).fromMs, toMs: bucketAt(right).toMs }),
    });
  };
  const styleOf = (_line: Line, index: number): uPlot.Series =>
    index === 0 && kind === 'bars' ? barStyle(spans) : lineStyle(index, index === 0 && kind === 'area');
  const options = (): Omit<uPlot.Options, 'width' | 'height'> => ({
    ms: 1,
    tzDate: (ms) => uPlot.tzDate(new Date(ms), zone),
    legend: { show: false },
    padding: PADDING,
    cursor: { y: false, drag: { x: false, setScale: false }, dataIdx: (_plot, _line, _nearest, ms) => rowAt(ms) },
    scales: {
      x: { range: timeRange },
      y: { range: (_plot, min, max) => uPlot.rangeNum(Math.min(0, min), Math.max(0, max) || Number(!min), 0.1, true) },
    },
    axes: [
      timeAxis(zone, isByMonth),
      {
        ...sideAxis(),
        ...(isWhole && { incrs: WHOLE_STEPS }),
        values: (_plot, ticks) => ticks.map((tick) => COMPACT.format(tick)),
      },
    ],
    series: [{}, ...lines.map(styleOf)],
    hooks: { init: [listen], setCursor: [({ cursor }) => setHovered(cursor.idxs?.[0])] },
  });

  const at = hovered != null && hovered < buckets.length ? hovered : undefined;
  return (
    <>
      <Plot
        label={`${figure.label} by ${granularity.toLowerCase()}. The table has the same figures.`}
        height={HEIGHT}
        shape={`${kind} ${lines.length} ${isWhole} ${isByMonth} ${zone}`}
        options={options}
        data={data}
      />
      <ul class="legend" aria-label="Legend">
        <li class="muted">{at === undefined ? 'Whole range' : formatBucket(buckets[at].fromMs, granularity, zone)}</li>
        {lines.map(({ label, overall, amounts }, index) => (
          <li key={index}>
            <i style={{ background: `var(--line-${index})` }} />
            <span>{label}:</span> <b>{formatAmount(at === undefined ? overall : amounts[at])}</b>
          </li>
        ))}
        <li class="muted hint">Drag to zoom{onOpen && ', or click for the events'}</li>
      </ul>
    </>
  );
}
