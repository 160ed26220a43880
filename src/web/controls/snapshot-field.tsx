// The control that chooses a snapshot.
import { useState } from 'preact/hooks';
import type { Client } from '../api/client.js';
import { findSnapshots } from '../api/store.js';
import { useRequest } from '../hooks/use-request.js';
import { type Choice, Select, TextField } from './fields.js';

interface Props {
  readonly client: Client;
  readonly isPinned: boolean;
  readonly value: string;
  readonly onChange: (name: string) => void;
}

/** A pinned token may read a snapshot but not list them, so its user types the name. */
export function SnapshotField({ client, isPinned, value, onChange }: Props) {
  const [visits, setVisits] = useState(0);
  const names = useRequest(isPinned ? undefined : String(visits), (signal) => findSnapshots(client, signal)).value;
  if (isPinned) return <TextField label="As of" value={value} placeholder="Now" onChange={onChange} />;
  return (
    <Select
      label="As of"
      value={value}
      choices={[['', 'Now'], ...(names ?? []).map((name): Choice<string> => [name, name])]}
      onChange={onChange}
      onFocus={() => setVisits(visits + 1)}
    />
  );
}
