import type { ReactNode } from "react";
import { formatCount } from "../format";
import { Button } from "./Button";

interface Props {
  /** What it turns the pages of. */
  label: string;
  /** Counted from 0. */
  page: number;
  onTurn: (page: number) => void;
  size: number;
  total: number;
}

/** Nothing while all is on one page. */
export function Pager({ label, page, onTurn, size, total }: Props): ReactNode {
  if (page === 0 && total <= size) return null;
  const end = Math.min((page + 1) * size, total);
  return (
    <nav className="row" aria-label={`Pages of ${label}`}>
      <p className="grow muted" aria-live="polite">
        {formatCount(Math.min(page * size + 1, end))} to {formatCount(end)} of {formatCount(total)}
      </p>
      <Button disabled={page === 0} onClick={() => onTurn(page - 1)}>
        Previous
      </Button>
      <Button disabled={end === total} onClick={() => onTurn(page + 1)}>
        Next
      </Button>
    </nav>
  );
}
