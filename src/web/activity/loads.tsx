// The list of loads.
import { isActive, type Load } from '../api/activity.js';
import { capitalised, countOf, formatAmount } from '../view/format.js';
import { Entries, Facts, formatInstant } from './entries.js';

const NAMES_SHOWN = 3;

function namesOf(paths: readonly string[]): string {
  const names = paths.slice(0, NAMES_SHOWN).map((path) => path.split(/[/\\]/).at(-1));
  return `${names.join(', ')}${paths.length > NAMES_SHOWN ? ' and more' : ''}`;
}

function outcomeOf(load: Load): unknown[] {
  const { phase, events, removed, duplicates, conflicts, rejected, skipped, dryRun } = load;
  if (isActive(load)) return [phase, `${countOf(events, 'event')} read`];
  if (dryRun && load.state !== 'SUCCEEDED') return [];
  return [
    `${dryRun ? 'would add' : 'added'} ${countOf(events, 'event')}`,
    removed && `${dryRun ? 'would remove' : 'removed'} ${formatAmount(removed)}`,
    duplicates &&
      `${countOf(duplicates, 'duplicate')}${conflicts ? `, ${formatAmount(conflicts)} with other content` : ''}`,
    rejected && `${countOf(rejected, 'row')} rejected`,
    skipped?.length && `${countOf(skipped.length, 'file')} skipped as already loaded (${namesOf(skipped)})`,
  ];
}

function showLoad(load: Load) {
  const { id, dataset, files, created, state, progress, dryRun, error } = load;
  const name = namesOf(files) || 'Upload';
  // A dry run must not look like a load that succeeded.
  const style = dryRun && state === 'SUCCEEDED' ? '' : state.toLowerCase();
  return (
    <>
      <span class={`status ${style}`}>{dryRun ? `Dry run${style && `, ${style}`}` : capitalised(state)}</span>
      <b title={files.join('\n')}>{name}</b>
      {/* The key swaps the element, as one that has had a value cannot be made indeterminate by a prop. */}
      {state === 'RUNNING' && (
        <progress key={String(progress === null)} aria-label={name} {...(progress !== null && { value: progress })} />
      )}
      <time class="muted">{formatInstant(created)}</time>
      <Facts facts={[`Load ${id} into ${dataset}`, ...outcomeOf(load)]} />
      {error && <p class="failed">{error}</p>}
    </>
  );
}

/** Loads that have not ended come first. */
export function Loads({ loads, note }: { loads: readonly Load[]; note?: string | false }) {
  const sorted = loads.toSorted((a, b) => Number(isActive(b)) - Number(isActive(a)));
  return <Entries title="Loads" note={note} entries={sorted} show={showLoad} />;
}
