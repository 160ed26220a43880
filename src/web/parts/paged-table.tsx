// A table that shows one page of rows at a time.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { formatAmount } from '../view/format.js';

const PAGE_ROWS = 12;

export interface Column {
  readonly label: string;
  readonly isNumeric?: boolean;
  cell(row: number): ComponentChildren;
}

interface Props {
  readonly title: string;
  readonly columns: readonly Column[];
  readonly rows: number;
  readonly onDownload?: () => void;
}

/** Only the page in view is formatted, so the number of rows costs nothing. */
export function PagedTable({ title, columns, rows, onDownload }: Props) {
  const [wanted, setPage] = useState(0);
  const lastPage = Math.max(0, Math.ceil(rows / PAGE_ROWS) - 1);
  const page = Math.min(wanted, lastPage);
  const first = page * PAGE_ROWS;
  const shown = Array.from({ length: Math.min(PAGE_ROWS, rows - first) }, (_, offset) => first + offset);
  // Uses aria-disabled, because a disabled button would lose keyboard focus on the first or last page.
  const pageButton = (label: string, sign: string, to: number) => (
    <button type="button" aria-label={label} title={label} aria-disabled={to === page} onClick={() => setPage(to)}>
      {sign}
    </button>
  );
  return (
    <section class="card table">
      <div class="heading">
        <h2>{title}</h2>
        {onDownload && (
          <button type="button" onClick={onDownload}>
            Download CSV
          </button>
        )}
        {lastPage > 0 && (
          <div class="pager">
            <span class="muted">
              {formatAmount(first + 1)}–{formatAmount(first + shown.length)} of {formatAmount(rows)}
            </span>
            {pageButton('First page', '«', 0)}
            {pageButton('Previous page', '‹', Math.max(0, page - 1))}
            {pageButton('Next page', '›', Math.min(lastPage, page + 1))}
            {pageButton('Last page', '»', lastPage)}
          </div>
        )}
      </div>
      <div class="scroller">
        <table aria-label={title}>
          <thead>
            <tr>
              {columns.map(({ label, isNumeric }, column) => (
                <th key={column} scope="col" class={isNumeric ? 'numeric' : undefined} title={label}>
                  {label}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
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
    </section>
  );
}
