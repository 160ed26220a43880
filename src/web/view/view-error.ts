// Errors in the words of the page's controls.
import type { View } from './view.js';

const LABELS = {
  from: 'From',
  to: 'Before',
  zone: 'Time zone',
  group: 'Group by',
  figure: 'Show',
  snapshot: 'As of',
} as const;

/** A fault of one control, which emptying it mends. */
export class ViewError extends Error {
  readonly label: string;
  readonly cleared: Partial<View>;

  constructor(control: keyof typeof LABELS, message: string) {
    super(`${LABELS[control]}: ${message}`);
    this.label = LABELS[control];
    this.cleared = { [control]: '' };
  }
}

export function reading<Value>(control: keyof typeof LABELS, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new ViewError(control, (error as Error).message);
  }
}

/** The server's messages name arguments of the API, some of which the page lacks. */
export function inPageWords(message: string): string {
  return message
    .replace(
      / and a step|, a larger step|, ask only for total|, which the query snapshots gives to a token without pins/g,
      '',
    )
    .replaceAll('timestampFrom', LABELS.from)
    .replaceAll('timestampTo', LABELS.to)
    .replaceAll('timeZone', LABELS.zone);
}
