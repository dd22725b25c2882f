import { useState, type ComponentProps, type ReactNode } from "react";
import { formatCount } from "../format";
import { Button } from "./Button";
import { List } from "./List";

type Props<Item> = ComponentProps<typeof List<Item>> & { size?: number };

/** A list that may have thousands of items. A new `key` takes it back to its first page. */
export function PagedList<Item>({ items, size = 50, ...list }: Props<Item>): ReactNode {
  const [wanted, setPage] = useState(0);
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = Math.min(wanted, last);
  const shown = items.slice(page * size, (page + 1) * size);
  const [from, to, all] = [page * size + 1, page * size + shown.length, items.length];
  return (
    <>
      <List {...list} items={shown} />
      {last > 0 && (
        <nav className="row" aria-label={`Pages of ${list.label}`}>
          <p className="grow muted" aria-live="polite">
            {formatCount(from)} to {formatCount(to)} of {formatCount(all)}
          </p>
          <Button disabled={page === 0} onClick={() => setPage(page - 1)}>
            Previous
          </Button>
          <Button disabled={page === last} onClick={() => setPage(page + 1)}>
            Next
          </Button>
        </nav>
      )}
    </>
  );
}
