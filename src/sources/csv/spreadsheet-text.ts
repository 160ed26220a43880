// A spreadsheet runs a cell that begins like a formula, unless an apostrophe stands before it.

const FORMULA_START = '[=+\\-@\\t\\r＝＋－＠]';
const FORMULA = new RegExp(`^${FORMULA_START}`);
/** Empty text gets an apostrophe to tell it from null. So does text that already looks escaped, to be reversible. */
const NEEDS_ESCAPE = new RegExp(`^'*(?:${FORMULA_START}|$)`);

/** For output that only people read. */
export function asSpreadsheetText(text: string): string {
  return FORMULA.test(text) ? `'${text}` : text;
}

/** For an export in CSV, which `unescapeExportText` reads back. */
export function escapeExportText(text: string): string {
  return NEEDS_ESCAPE.test(text) ? `'${text}` : text;
}

/** An empty cell is null. */
export function unescapeExportText(cell: unknown): unknown {
  if (typeof cell !== 'string') return cell;
  if (cell === '') return null;
  return cell.startsWith("'") && NEEDS_ESCAPE.test(cell) ? cell.slice(1) : cell;
}
