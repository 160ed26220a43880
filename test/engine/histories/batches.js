// The events that a history sends, and the text of the files that hold them.
import { LATER_FIELDS, ROLES, TICK_MS } from './definition.js';

/** Turns the generated batches into `{ number, records, columns, format, style }`. */
export function makeBatches(drawn, definition) {
  const tickMs = TICK_MS[definition.granularity];
  let original;
  return drawn.map((own, number) => {
    original = own.isTwin && original ? original : own;
    const { rows, hasLaterFields, hasEveryId } = original;
    const { format, style, sharesIds } = own;
    // The store identifies an input by its first record, so no two batches may start with the same one. They differ by
    // an offset within the tick or, at millisecond granularity, by an `origin` column that maps to no field.
    const offsetMs = Math.floor((tickMs * number) / drawn.length);
    const absent = [...(hasLaterFields ? [] : LATER_FIELDS), ...(definition.has('id') ? [] : ['id'])];
    const records = rows.map(({ id, missingId, ...values }) => {
      const hasId = hasEveryId || definition.idType !== 'ID' || missingId === undefined;
      return {
        ...values,
        origin: number,
        time: definition.timeOf(values.tick, offsetMs),
        id: hasId ? `${sharesIds ? 'e' : number}-${id}` : missingId,
        ...Object.fromEntries(absent.map((role) => [role, null])),
      };
    });
    const columns = ROLES.filter((role) => !absent.includes(role) && !(role === 'tenant' && style === 'folder'));
    return { number, records, columns: tickMs === 1 ? [...columns, 'origin'] : columns, format, style };
  });
}

function csvCell(value) {
  const text = String(value ?? '');
  return /[",\r\n]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Renders a batch as CSV or JSON Lines. The row at `badRowAt`, if given, gets an invalid time. */
export function textOf({ records, columns, format }, { names }, badRowAt) {
  const header = columns.map((role) => names[role] ?? role);
  const table = records.map((record, row) =>
    columns.map((role) => (role === 'time' && row === badRowAt ? 'soon' : record[role])),
  );
  const toJson = (cells, row) => {
    const entries = cells.map((cell, index) => [header[index], cell]);
    return JSON.stringify(Object.fromEntries(row % 2 === 0 ? entries : entries.filter(([, cell]) => cell !== null)));
  };
  const lines = format === 'csv' ? [header, ...table].map((cells) => cells.map(csvCell).join()) : table.map(toJson);
  return `${lines.join('\n')}\n`;
}

/** The records as a load must read them from `textOf`. */
export function recordsAsLoaded({ records, format, style }, folder) {
  return records.map((record) => ({
    ...Object.fromEntries(
      Object.entries(record).map(([role, value]) => [role, format === 'csv' && value === '' ? null : value]),
    ),
    id: record.id?.trim() ? record.id : null,
    ...(style === 'folder' && { tenant: folder ?? null }),
  }));
}
