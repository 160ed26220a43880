// Escapes CSV text against formula injection. Spreadsheets evaluate a cell that begins like a formula, unless it is
// prefixed with an apostrophe.

const FORMULA_START = '[=+\\-@\\t\\r＝＋－＠]';
const FORMULA = new RegExp(`^${FORMULA_START}`);
/**
 * Also matches empty text, to distinguish it from null, and text that looks escaped, so that escaping is reversible.
 */
const NEEDS_ESCAPE = new RegExp(`^'*(?:${FORMULA_START}|$)`);

/** Escapes text in output that is not loaded again. It is not reversible. */
export function asSpreadsheetText(text: string): string {
  return FORMULA.test(text) ? `'${text}` : text;
}

/** Escapes text in a CSV export, so that `unescapeExportText` can restore it. */
export function escapeExportText(text: string): string {
  return NEEDS_ESCAPE.test(text) ? `'${text}` : text;
}

/** Reverses `escapeExportText`. An empty cell is null. */
export function unescapeExportText(cell: unknown): unknown {
  if (typeof cell !== 'string') return cell;
  if (cell === '') return null;
  return cell.startsWith("'") && NEEDS_ESCAPE.test(cell) ? cell.slice(1) : cell;
}
