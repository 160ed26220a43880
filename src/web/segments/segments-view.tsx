// The Segments tab: the loads under way, the map and the table.
import { Loads } from '../activity/loads.js';
import type { Client } from '../api/client.js';
import type { CountQuery } from '../api/count-query.js';
import type { Dataset } from '../api/datasets.js';
import { useStorage } from '../hooks/use-storage.js';
import { ErrorNotice, Notice } from '../parts/notice.js';
import { SegmentMap } from './segment-map.js';
import { SegmentTable } from './segment-table.js';

export function SegmentsView({ client, dataset, query }: { client: Client; dataset: Dataset; query: CountQuery }) {
  const { value: storage, error, loads } = useStorage(client, dataset, query);
  if (error) return <ErrorNotice error={error} />;
  if (!storage) return <Notice title="Loading…" />;
  const hasSegments = storage.segments.length > 0;
  return (
    <>
      {loads.length > 0 && <Loads loads={loads} />}
      {hasSegments ? (
        <SegmentMap storage={storage} dimensions={dataset.dimensions} zone={query.zone} />
      ) : (
        <Notice title="No segments yet">
          Loading a file makes them. Events from mutations are counted at once, and go into segments later.
        </Notice>
      )}
      {hasSegments && <SegmentTable segments={storage.segments} zone={query.zone} />}
    </>
  );
}
