// Draws one lane of the segment map. It uses a canvas, since there may be tens of thousands of segments.
import { useMemo, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import type { Span } from '../api/extent.js';
import type { Bound, Segment } from '../api/storage.js';
import { Plot } from '../parts/plot.js';
import { colour, PADDING, sideAxis, timeAxis } from '../parts/plot-style.js';
import { countOf, formatKey } from '../view/format.js';
import type { Box, Lane } from './lanes.js';

const AXES_HEIGHT = 56;
const ROW_HEIGHT = 40;
const ROWS_HEIGHT_MAX = 320;
const BOUND_LABELS_MAX = 12;
const LABEL_END_CHARACTERS = 8;
/** The minimum side of a box in pixels, so that even a very short segment can be seen and hovered over. */
const SIDE_MIN = 3;

/** In CSS pixels, from the corner of the plotting area. */
function rectangleOf(plot: uPlot, { segment, top, bottom }: Box) {
  const [left, right] = [segment.fromMs, segment.toMs].map((ms) => plot.valToPos(ms, 'x'));
  const [upper, lower] = [top, bottom].map((row) => plot.valToPos(row, 'y'));
  // Leave a gap between neighbours, if there is room.
  const side = (length: number): number => Math.max(SIDE_MIN, length > 2 * SIDE_MIN ? length - 2 : length);
  return { x: left, y: upper, width: side(right - left), height: side(lower - upper) };
}

function draw(plot: uPlot, boxes: readonly Box[]): void {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.translate(bbox.left, bbox.top);
  ctx.scale(uPlot.pxRatio, uPlot.pxRatio);
  // Draw the segments that the query read last, so that they are on top.
  for (const isRead of [false, true]) {
    ctx.fillStyle = colour(isRead ? 'line-0' : 'skipped');
    for (const box of boxes) {
      if (box.segment.isRead !== isRead) continue;
      const { x, y, width, height } = rectangleOf(plot, box);
      ctx.fillRect(x, y, width, height);
    }
  }
  ctx.restore();
}

function segmentAtCursor(plot: uPlot, boxes: readonly Box[]): Segment | undefined {
  const { left = -1, top = -1 } = plot.cursor;
  if (left < 0) return undefined;
  const under = boxes.filter((box) => {
    const { x, y, width, height } = rectangleOf(plot, box);
    return left >= x && left <= x + width && top >= y && top <= y + height;
  });
  return (under.findLast(({ segment }) => segment.isRead) ?? under.at(-1))?.segment;
}

/** Labels a bound with its first value. Its other parts only divide the rows of one key. */
function boundLabel([first]: Bound): string {
  const characters = [...formatKey(first)];
  // Keep both ends, since long keys often differ only at one of them.
  if (characters.length > 2 * LABEL_END_CHARACTERS + 1)
    characters.splice(LABEL_END_CHARACTERS, characters.length - 2 * LABEL_END_CHARACTERS, '…');
  return characters.join('');
}

function labelledEdges({ bounds }: Lane): number[] {
  const step = Math.ceil(bounds.length / BOUND_LABELS_MAX);
  const isNew = (index: number): boolean => index === 0 || bounds[index][0] !== bounds[index - step][0];
  return bounds.flatMap((_, index) => (index % step === 0 && isNew(index) ? index + 1 : []));
}

interface Props {
  readonly lane: Lane;
  readonly span: Span;
  readonly zone: string;
  readonly onHover: (segment: Segment | undefined) => void;
}

export function LaneMap({ lane, span, zone, onHover }: Props) {
  // uPlot keeps its callbacks across renders, so they read the current props from a ref.
  const latest = useRef({ lane, span });
  latest.current = { lane, span };
  const data = useMemo(
    (): uPlot.AlignedData => [
      [span.fromMs, span.toMs],
      [0, lane.rows],
    ],
    [lane],
  );
  const options = (): Omit<uPlot.Options, 'width' | 'height'> => ({
    ms: 1,
    tzDate: (ms) => uPlot.tzDate(new Date(ms), zone),
    legend: { show: false },
    padding: PADDING,
    cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { range: () => [latest.current.span.fromMs, latest.current.span.toMs] },
      y: { dir: -1, range: () => [0, latest.current.lane.rows] },
    },
    axes: [
      timeAxis(zone),
      {
        ...sideAxis(),
        grid: { show: false },
        splits: () => labelledEdges(latest.current.lane),
        values: (_plot, edges) => edges.map((edge) => boundLabel(latest.current.lane.bounds[edge - 1])),
      },
    ],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: {
      draw: [(plot) => draw(plot, latest.current.lane.boxes)],
      setCursor: [(plot) => onHover(segmentAtCursor(plot, latest.current.lane.boxes))],
    },
  });
  const read = lane.boxes.filter(({ segment }) => segment.isRead).length;
  return (
    <>
      <h3>{lane.title}</h3>
      <Plot
        label={`${lane.title}: ${countOf(lane.boxes.length, 'segment')}, ${read} read`}
        height={AXES_HEIGHT + Math.min(ROWS_HEIGHT_MAX, lane.rows * ROW_HEIGHT)}
        shape={zone}
        options={options}
        data={data}
      />
    </>
  );
}
