// The controls for the dataset, aggregate, grouping, time range, granularity and time zone.
import type { Dataset } from '../api/datasets.js';
import { spanOf } from '../api/series.js';
import type { LiveSeries } from '../hooks/use-series.js';
import { figuresOf } from '../view/figure.js';
import { granularitiesFrom } from '../view/granularity.js';
import { formatTime } from '../view/time.js';
import { type ChangeView, DEFAULT_VIEW, type View } from '../view/view.js';
import { type Choice, Select, TextField } from './fields.js';
import { ZoneField } from './zone-field.js';

interface Props {
  readonly datasets: readonly Dataset[];
  readonly dataset: Dataset;
  readonly view: View;
  readonly live: LiveSeries;
  readonly change: ChangeView;
}

export function Settings({ datasets, dataset, view, live: { query, series }, change }: Props) {
  const span = series && spanOf(series);
  const hint = (ms: number | undefined, otherwise: string) =>
    series && ms !== undefined ? formatTime(ms, series.query.zone) : otherwise;
  const automatic = query && !view.granularity ? `Auto (${query.granularity.toLowerCase()})` : 'Auto';
  return (
    <div class="settings">
      <Select
        label="Dataset"
        value={dataset.name}
        choices={datasets.map(({ name }) => [name, name])}
        onChange={(name) => change({ ...DEFAULT_VIEW, dataset: name, tab: view.tab })}
      />
      <Select
        label="Show"
        value={view.figure}
        choices={figuresOf(dataset).map(({ id, label }) => [id, label])}
        onChange={(figure) => change({ figure })}
      />
      {dataset.dimensions.length > 0 && (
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
      <Select<View['granularity']>
        label="Granularity"
        value={view.granularity}
        choices={[
          ['', automatic],
          ...granularitiesFrom(dataset.stored).map((unit) => [unit, unit[0] + unit.slice(1).toLowerCase()] as const),
        ]}
        onChange={(granularity) => change({ granularity })}
      />
      <ZoneField value={view.zone} onChange={(zone) => change({ zone })} />
    </div>
  );
}
