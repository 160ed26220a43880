// The form that asks for a token.
import { useEffect, useRef } from 'preact/hooks';

interface Props {
  /** Why the previous token was rejected. */
  readonly refusal?: Error;
  readonly onSubmit: (token: string) => void;
}

export function TokenForm({ refusal, onSubmit }: Props) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    // A token has no spaces or quotes, but one that was copied from a wrapped line or from JSON may.
    onSubmit(input.current?.value.replace(/^\W*(?:Authorization:\s*)?Bearer\s+|[\s"']/gi, '') ?? '');
  };
  return (
    <form class="card token" onSubmit={submit}>
      <h2>This server needs a token</h2>
      <p class="muted">
        Make one with <code>tallyql token</code>. It is kept until this tab closes.
      </p>
      {refusal && (
        <p class="failed" role="alert">
          {refusal.message}
        </p>
      )}
      <label class="field">
        <span>Token</span>
        {/* A header can hold nothing but ASCII. */}
        <input
          ref={input}
          type="password"
          required
          pattern="[ -~]+"
          title="Paste the whole token."
          autocomplete="off"
        />
      </label>
      <button type="submit" class="primary">
        Use token
      </button>
    </form>
  );
}
