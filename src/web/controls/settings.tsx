// The controls for the dataset, aggregate, grouping, time range, granularity, time zone and snapshot.
import type { Client } from '../api/client.js';
import type { Dataset } from '../api/datasets.js';
import { hasSnapshots } from '../api/selection.js';
import { spanOf } from '../api/series.js';
import type { LiveSeries } from '../hooks/use-series.js';
import { figuresOf } from '../view/figure.js';
import { capitalised } from '../view/format.js';
import { granularitiesFrom } from '../view/granularity.js';
import { formatTime } from '../view/time.js';
import { type ChangeView, DEFAULT_VIEW, type View } from '../view/view.js';
import { type Choice, Select, TextField } from './fields.js';
import { SnapshotField } from './snapshot-field.js';
import { ZoneField } from './zone-field.js';

interface Props {
  readonly client: Client;
  readonly datasets: readonly Dataset[];
  readonly dataset: Dataset;
  readonly view: View;
  readonly live: LiveSeries;
  readonly change: ChangeView;
}

export function Settings({ client, datasets, dataset, view, live: { query, series }, change }: Props) {
  const span = query && series && spanOf(series);
  const hint = (ms: number | undefined, otherwise: string) =>
    series && ms !== undefined ? formatTime(ms, series.query.zone) : otherwise;
  const automatic = query && !view.granularity ? `Auto (${query.granularity.toLowerCase()})` : 'Auto';
  const hasSeries = view.tab !== 'events';
  return (
    <div class="settings">
      <Select
        label="Dataset"
        value={dataset.name}
        choices={datasets.map(({ name }) => [name, name])}
        onChange={(name) => change({ ...DEFAULT_VIEW, dataset: name, tab: view.tab })}
      />
      {view.tab !== 'segments' && hasSnapshots(dataset) && (
        <SnapshotField
          client={client}
          isPinned={dataset.pin !== undefined}
          value={view.snapshot}
          onChange={(snapshot) => change({ snapshot })}
        />
      )}
      {hasSeries && (
        <Select
          label="Show"
          value={view.figure}
          choices={figuresOf(dataset).map(({ id, label }) => [id, label])}
          onChange={(figure) => change({ figure })}
        />
      )}
      {hasSeries && dataset.dimensions.length > 0 && (
        <Select
          label="Group by"
          value={view.group}
          choices={[['', 'Nothing'], ...dataset.dimensions.map(({ name }): Choice<string> => [name, name])]}
          onChange={(group) => change({ group })}
        />
      )}
      <TextField
        label="From"
        value={view.from}
        placeholder={hint(view.from ? undefined : span?.fromMs, 'First event')}
        onChange={(from) => change({ from })}
      />
      <TextField
        label="Before"
        value={view.to}
        placeholder={hint(view.to ? undefined : span?.toMs, 'No end')}
        onChange={(to) => change({ to })}
      />
      {hasSeries && (
        <Select<View['granularity']>
          label="Granularity"
          value={view.granularity}
          choices={[
            ['', automatic],
            ...granularitiesFrom(dataset.stored).map((unit) => [unit, capitalised(unit)] as const),
          ]}
          onChange={(granularity) => change({ granularity })}
        />
      )}
      <ZoneField value={view.zone} onChange={(zone) => change({ zone })} />
    </div>
  );
}
