// Judges the text above a CSV file's header, which a load skips.
import { badInput, quote } from '../model/errors.js';
import type { TextHead } from './text-head.js';

/** Refuses a title that may hold events, and tells of any other. */
export function checkTitle({ form, title }: TextHead, onNotice: (message: string) => void): void {
  if (form.format !== 'csv') return;
  const titleLines = title.split(/[\r\n]+/).filter((line) => /[^\s,;|"]/.test(line));
  const event = titleLines.find((line) => {
    const cells = line.split(form.delimiter).filter((cell) => cell.trim() !== '');
    return cells.length === form.columns.length && /^\W*\d/.test(cells[0]);
  });
  if (event) throw badInput(`${quote(event)} looks like an event, but stands above the header. Move it, or remove it.`);
  if (titleLines.length > 0) onNotice(`Skipping the text above the header: ${quote(titleLines.join(' '))}.`);
}
