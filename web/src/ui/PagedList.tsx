import { useState, type ComponentProps, type ReactNode } from "react";
import { List } from "./List";
import { Pager } from "./Pager";

type Props<Item> = ComponentProps<typeof List<Item>> & { size?: number };

/** A list that may have thousands of items. A new `key` takes it back to its first page. */
export function PagedList<Item>({ items, size = 50, ...list }: Props<Item>): ReactNode {
  const [wanted, setPage] = useState(0);
  const last = Math.max(Math.ceil(items.length / size) - 1, 0);
  const page = Math.min(wanted, last);
  const shown = items.slice(page * size, (page + 1) * size);
  return (
    <>
      <List {...list} items={shown} />
      <Pager label={list.label} page={page} onTurn={setPage} size={size} total={items.length} />
    </>
  );
}
