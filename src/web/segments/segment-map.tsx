// The segment map: a chart of segments by time and key, highlighting those that the query read.
import { useMemo, useState } from 'preact/hooks';
import type { Field } from '../api/datasets.js';
import type { Segment, Storage } from '../api/storage.js';
import { countOf, formatAmount } from '../view/format.js';
import { formatTime } from '../view/time.js';
import { LaneMap } from './lane-map.js';
import { formatBound, lanesOf } from './lanes.js';

function describeKeys({ lower, upper }: Segment): string {
  return [lower && `from ${formatBound(lower)}`, upper && `below ${formatBound(upper)}`].join(' ').trim() || 'any';
}

export function SegmentMap({
  storage,
  dimensions,
  zone,
}: {
  storage: Storage;
  dimensions: readonly Field[];
  zone: string;
}) {
  const { segments, segmentsRead, index, blocksRead, liveEvents } = storage;
  const [hovered, setHovered] = useState<Segment>();
  const { lanes, span } = useMemo(() => {
    const fromMs = segments.reduce((least, segment) => Math.min(least, segment.fromMs), Infinity);
    const toMs = segments.reduce((most, segment) => Math.max(most, segment.toMs), -Infinity);
    return { lanes: lanesOf(segments, dimensions), span: { fromMs, toMs } };
  }, [segments, dimensions]);
  return (
    <section class="card" aria-label="Map">
      <div class="heading">
        <h2>
          Segments read{' '}
          <strong>
            {formatAmount(segmentsRead)} of {formatAmount(segments.length)}
          </strong>
        </h2>
        <span class="muted summary">
          {countOf(blocksRead, 'block')} of the index ({index})
          {liveEvents > 0 && ` · ${countOf(liveEvents, 'recent event')} in no segment yet`}
        </span>
      </div>
      <ul class="legend" aria-label="Legend">
        <li>
          <i style={{ background: 'var(--line-0)' }} /> Read by the query
        </li>
        <li>
          <i style={{ background: 'var(--skipped)' }} /> Skipped
        </li>
      </ul>
      {hovered && (
        <p class="details" role="tooltip">
          {formatTime(hovered.fromMs, zone)} to {formatTime(hovered.toMs, zone)} · keys {describeKeys(hovered)} ·{' '}
          {countOf(hovered.events, 'event')}
        </p>
      )}
      {lanes.map((lane) => (
        <LaneMap key={lane.title} lane={lane} span={span} zone={zone} onHover={setHovered} />
      ))}
    </section>
  );
}
