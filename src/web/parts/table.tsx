// Tables whose cells are computed by column.
import type { ComponentChildren } from 'preact';
import { usePages } from './pager.js';

export interface Column {
  readonly label: string;
  readonly isNumeric?: boolean;
  cell(row: number): ComponentChildren;
}

interface Props {
  readonly title: string;
  readonly columns: readonly Column[];
}

export function Table({ title, columns, rows }: Props & { rows: readonly number[] }) {
  return (
    <div class="scroller">
      <table aria-label={title}>
        <thead>
          <tr>
            {columns.map(({ label, isNumeric }, column) => (
              <th key={column} scope="col" class={isNumeric ? 'numeric' : undefined}>
                <span>{label}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row}>
              {columns.map(({ cell, isNumeric }, column) => (
                <td key={column} class={isNumeric ? 'numeric' : undefined}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Only the page in view is formatted, so the number of rows costs nothing. */
export function PagedTable({ title, columns, rows, children }: Props & { rows: number; children?: ComponentChildren }) {
  const { shown, pager } = usePages(title, rows);
  return (
    <section class="card table">
      <div class="heading">
        <h2 class="summary">{title}</h2>
        {children}
        {pager}
      </div>
      <Table title={title} columns={columns} rows={shown} />
    </section>
  );
}
