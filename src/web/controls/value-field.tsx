// The input for a filter's value, with autocomplete.
import { useEffect, useId, useState } from 'preact/hooks';
import type { Client } from '../api/client.js';
import { type Dataset, isText } from '../api/datasets.js';
import { dimensionNamed } from '../api/filter-text.js';
import { suggestValues } from '../api/suggestions.js';
import { useRequest } from '../hooks/use-request.js';
import { type Condition, takesValue } from '../view/view.js';

const TYPING_PAUSE_MS = 150;

interface Props {
  readonly client: Client;
  readonly dataset: Dataset;
  readonly conditions: readonly Condition[];
  readonly draft: Condition;
  readonly onInput: (value: string) => void;
}

/** Ranking values can be expensive, so suggestions are fetched only while the field has focus. */
export function ValueField({ client, dataset, conditions, draft, onInput }: Props) {
  const listId = useId();
  const [hasFocus, setHasFocus] = useState(false);
  const [prefix, setPrefix] = useState('');
  const { dimension, value } = draft;
  useEffect(() => {
    const timer = setTimeout(() => setPrefix(value), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);

  const others = conditions.filter((condition) => condition.dimension !== dimension);
  const narrowed: Condition[] = [...others, { dimension, operator: 'startsWith', value: prefix }];
  const useValues = (isWanted: boolean, among: readonly Condition[]): string[] =>
    useRequest(isWanted ? JSON.stringify(among) : undefined, (signal) =>
      suggestValues(client, dataset, dimension, among, signal),
    ).value ?? [];
  // The browser filters the common values, ignoring case. The server finds rarer ones by prefix.
  const common = useValues(hasFocus, others);
  const rare = useValues(hasFocus && prefix !== '' && isText(dimensionNamed(dataset, dimension)), narrowed);
  return (
    <div class="field">
      <label for={`${listId}-input`}>Value</label>
      <input
        id={`${listId}-input`}
        value={value}
        list={listId}
        disabled={!takesValue(draft.operator)}
        autocomplete="off"
        spellcheck={false}
        onFocus={() => setHasFocus(true)}
        onBlur={() => setHasFocus(false)}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
      />
      <datalist id={listId}>
        {[...new Set([...common, ...rare])].map((suggestion) => (
          <option key={suggestion} value={suggestion} />
        ))}
      </datalist>
    </div>
  );
}
