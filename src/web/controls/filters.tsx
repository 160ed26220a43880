// The list of active filters, and a form to add one.
import { useRef, useState } from 'preact/hooks';
import type { Client } from '../api/client.js';
import { type Dataset, type Field, isText } from '../api/datasets.js';
import { dimensionNamed, literal } from '../api/filter-text.js';
import { formatKey } from '../view/format.js';
import { type ChangeView, type Condition, conditionKey, OPERATORS, type Operator, takesValue } from '../view/view.js';
import { Select } from './fields.js';
import { ValueField } from './value-field.js';

interface Props {
  readonly client: Client;
  readonly dataset: Dataset;
  readonly conditions: readonly Condition[];
  readonly change: ChangeView;
}

function operatorsOf(dimension: Field): Operator[] {
  if (dimension.type === 'Boolean') return ['eq', 'not', 'missing', 'present'];
  return (Object.keys(OPERATORS) as Operator[]).filter((operator) => operator !== 'startsWith' || isText(dimension));
}

function describe({ dimension, operator, value }: Condition): string {
  return `${dimension} ${OPERATORS[operator]}${takesValue(operator) ? ` ${formatKey(value)}` : ''}`;
}

/** The second click of a double click would add an empty filter, or remove the one that has moved under the pointer. */
const isRepeat = ({ detail }: MouseEvent): boolean => detail > 1;

export function Filters({ client, dataset, conditions, change }: Props) {
  const [draft, setDraft] = useState<Condition>({ dimension: dataset.dimensions[0].name, operator: 'eq', value: '' });
  const [problem, setProblem] = useState('');
  const addButton = useRef<HTMLButtonElement>(null);
  const dimension = dimensionNamed(dataset, draft.dimension);
  const edit = (changed: Partial<Condition>): void => {
    setDraft((before) => ({ ...before, ...changed }));
    setProblem('');
  };
  const add = (event: Event): void => {
    event.preventDefault();
    const value = takesValue(draft.operator) ? draft.value : '';
    try {
      if (takesValue(draft.operator)) literal(dimension, value);
      change({ conditions: [...conditions, { ...draft, value }] });
      edit({ value: '' });
    } catch (error) {
      setProblem((error as Error).message);
    }
  };
  const remove = (condition: Condition): void => {
    change({ conditions: conditions.filter((other) => other !== condition) });
    // The focused button is about to be removed, so move the focus.
    addButton.current?.focus();
  };
  return (
    <form class="filters" aria-label="Filters" onSubmit={add}>
      <Select
        label="Filter"
        value={draft.dimension}
        choices={dataset.dimensions.map(({ name }) => [name, name])}
        onChange={(name) => edit({ dimension: name, operator: 'eq', value: '' })}
      />
      <Select
        label="Comparison"
        value={draft.operator}
        choices={operatorsOf(dimension).map((operator) => [operator, OPERATORS[operator]])}
        onChange={(operator) => edit({ operator })}
      />
      <ValueField
        key={dimension.name}
        client={client}
        dataset={dataset}
        conditions={conditions}
        draft={draft}
        onInput={(value) => edit({ value })}
      />
      <div class="chips">
        <button
          ref={addButton}
          type="submit"
          class="primary"
          onClick={(event) => isRepeat(event) && event.preventDefault()}
        >
          Add filter
        </button>
        {conditions.map((condition) => (
          <button
            key={conditionKey(condition)}
            type="button"
            class="chip"
            aria-label={`Remove ${describe(condition)}`}
            onClick={(event) => isRepeat(event) || remove(condition)}
          >
            <span>{describe(condition)}</span>×
          </button>
        ))}
      </div>
      {problem && (
        <p class="failed" role="alert">
          {problem}
        </p>
      )}
    </form>
  );
}
