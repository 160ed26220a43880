// The list of loads on the Segments tab.
import type { Load } from '../api/storage.js';
import { countOf } from '../view/format.js';

const ENDED_SHOWN = 3;

const isActive = ({ state }: Load): boolean => state === 'RUNNING' || state === 'QUEUED';

function LoadItem({ load }: { load: Load }) {
  const { files, state, phase, progress, events, dryRun, rejected, skipped, error } = load;
  const facts = [
    phase,
    dryRun ? `would add ${countOf(events, 'event')}` : countOf(events, 'event'),
    rejected && `${countOf(rejected, 'row')} rejected`,
    skipped?.length && `${countOf(skipped.length, 'file')} skipped as already loaded`,
  ];
  const name = files[0]?.split(/[/\\]/).at(-1) ?? 'Upload';
  return (
    <li>
      <span class={`status ${dryRun ? '' : state.toLowerCase()}`}>
        {dryRun ? 'Dry run' : state[0] + state.slice(1).toLowerCase()}
      </span>
      <b title={files.join('\n')}>{files.length > 1 ? `${name} and more` : name}</b>
      <span class="muted">{facts.filter(Boolean).join(' · ')}</span>
      {/* The key swaps the element, as one that has had a value cannot be made indeterminate by a prop. */}
      {state === 'RUNNING' && (
        <progress key={String(progress === null)} aria-label={name} {...(progress !== null && { value: progress })} />
      )}
      {error && <span class="failed">{error}</span>}
    </li>
  );
}

/** Shows the active loads and the last few that ended. */
export function Loads({ loads }: { loads: readonly Load[] }) {
  const shown = [...loads.filter(isActive), ...loads.filter((load) => !isActive(load)).slice(0, ENDED_SHOWN)];
  return (
    <section class="card loads" aria-label="Loads">
      <div class="heading">
        <h2>Loads</h2>
        {!loads.some(isActive) && <span class="muted summary">None is running</span>}
      </div>
      <ul>
        {shown.map((load) => (
          <LoadItem key={load.id} load={load} />
        ))}
      </ul>
    </section>
  );
}
