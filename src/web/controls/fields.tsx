// Labelled form inputs.
import { useEffect, useId, useState } from 'preact/hooks';

export type Choice<Value extends string> = readonly [value: Value, label: string];

interface FieldProps<Value> {
  readonly label: string;
  readonly value: Value;
  readonly onChange: (value: Value) => void;
}

export function Select<Value extends string>({
  label,
  value,
  choices,
  onChange,
  onFocus,
}: FieldProps<Value> & { choices: readonly Choice<Value>[]; onFocus?: () => void }) {
  const id = useId();
  // The URL may hold a value that is not among the choices. Add it, so that the control shows the current value.
  const all = choices.some(([choice]) => choice === value) ? choices : [...choices, [value, value]];
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={value}
        onFocus={onFocus}
        onChange={({ currentTarget }) => onChange(currentTarget.value as Value)}
      >
        {all.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

interface TextProps extends FieldProps<string> {
  readonly placeholder: string;
  readonly suggestions?: readonly string[];
}

/** Calls `onChange` only on Enter or blur, since a partly typed date is invalid. */
export function TextField({ label, value, placeholder, suggestions, onChange }: TextProps) {
  const id = useId();
  const [draft, setDraft] = useState<string>();
  useEffect(() => {
    const discard = (): void => setDraft(undefined);
    addEventListener('popstate', discard);
    return () => removeEventListener('popstate', discard);
  }, []);
  const submit = (text: string): void => {
    setDraft(undefined);
    onChange(text.trim());
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        value={draft ?? value}
        list={suggestions && `${id}-list`}
        placeholder={placeholder}
        autocomplete="off"
        spellcheck={false}
        onInput={({ currentTarget }) => setDraft(currentTarget.value)}
        onChange={({ currentTarget }) => submit(currentTarget.value)}
      />
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </div>
  );
}
