// The input for a time zone, which searches the zones by any part of their names.
import { TextField } from './fields.js';

/** Browsers still list these cities by their former names. */
const RENAMED: Readonly<Record<string, string>> = {
  Asmera: 'Asmara',
  Calcutta: 'Kolkata',
  Coral_Harbour: 'Atikokan',
  Enderbury: 'Kanton',
  Faeroe: 'Faroe',
  Godthab: 'Nuuk',
  Katmandu: 'Kathmandu',
  Kiev: 'Kyiv',
  Ponape: 'Pohnpei',
  Rangoon: 'Yangon',
  Saigon: 'Ho_Chi_Minh',
  Truk: 'Chuuk',
};
const LISTED = ['UTC', Intl.DateTimeFormat().resolvedOptions().timeZone, ...Intl.supportedValuesOf('timeZone')];
const ZONES = [...new Set(LISTED.map((zone) => zone.replace(/[^/]+$/, (city) => RENAMED[city] ?? city)))];

/** Text that fits no one zone stays as it is, for the view to accept or refuse. */
function zoneFor(text: string): string {
  const wanted = text.toLowerCase().replaceAll(' ', '_');
  const named = ZONES.find((zone) => `/${zone.toLowerCase()}`.endsWith(`/${wanted}`));
  const fitting = ZONES.filter((zone) => zone.toLowerCase().includes(wanted));
  const zone = named ?? (fitting.length === 1 ? fitting[0] : text);
  return zone === 'UTC' ? '' : zone;
}

export function ZoneField({ value, onChange }: { value: string; onChange: (zone: string) => void }) {
  return (
    <TextField
      label="Time zone"
      value={value}
      placeholder="UTC"
      suggestions={ZONES}
      onChange={(text) => onChange(zoneFor(text))}
    />
  );
}
