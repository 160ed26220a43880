// Buttons that page through a list.
import { useState } from 'preact/hooks';
import { formatAmount } from '../view/format.js';

const PAGE_ROWS = 12;

interface Props {
  readonly page: number;
  readonly pageRows: number;
  readonly rows: number;
  /** The last page that can be reached from this one. */
  readonly reach: number;
  readonly canJumpToEnd?: boolean;
  readonly onChange: (page: number) => void;
}

export function Pager({ page, pageRows, rows, reach, canJumpToEnd, onChange }: Props) {
  if (reach === 0) return null;
  // Uses aria-disabled, because a disabled button would lose keyboard focus on the first or last page.
  const button = (label: string, sign: string, to: number) => (
    <button
      type="button"
      aria-label={label}
      title={label}
      aria-disabled={to === page}
      onClick={() => to === page || onChange(to)}
    >
      {sign}
    </button>
  );
  return (
    <div class="pager">
      <span class="muted">
        {formatAmount(page * pageRows + 1)}–{formatAmount(Math.min(rows, (page + 1) * pageRows))} of{' '}
        {formatAmount(rows)}
      </span>
      {button('First page', '«', 0)}
      {button('Previous page', '‹', Math.max(0, page - 1))}
      {button('Next page', '›', Math.min(reach, page + 1))}
      {canJumpToEnd && button('Last page', '»', reach)}
    </div>
  );
}

/**
 * For a list that is all in memory. Gives the numbers of the rows in view, and the buttons. The page is saved in the
 * browser's history under `name`, so that Back returns to it.
 */
export function usePages(name: string, rows: number) {
  const [wanted, setWanted] = useState<number>(history.state?.[name] ?? 0);
  const setPage = (to: number): void => {
    history.replaceState({ ...history.state, [name]: to }, '');
    setWanted(to);
  };
  const reach = Math.max(0, Math.ceil(rows / PAGE_ROWS) - 1);
  const page = Math.min(wanted, reach);
  const first = page * PAGE_ROWS;
  return {
    shown: Array.from({ length: Math.min(PAGE_ROWS, rows - first) }, (_, offset) => first + offset),
    pager: <Pager page={page} pageRows={PAGE_ROWS} rows={rows} reach={reach} canJumpToEnd onChange={setPage} />,
  };
}
