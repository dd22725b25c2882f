import type { Key, ReactNode } from "react";

export interface ListColumn<Item> {
  title: string;
  cell: (item: Item) => ReactNode;
  /** "actions" hugs the end of the row, and its title is only read aloud. */
  kind?: "number" | "actions" | "narrow";
}

interface Props<Item> {
  label: string;
  items: readonly Item[];
  keyOf: (item: Item) => Key;
  columns: (ListColumn<Item> | false)[];
  empty: ReactNode;
}

/** A table of things, such as accounts. On a phone, each row becomes a card. */
export function List<Item>({ label, items, keyOf, empty, ...props }: Props<Item>): ReactNode {
  const columns = props.columns.filter((column) => column !== false);
  if (items.length === 0) return <div className="card">{empty}</div>;
  return (
    <div className="card flush">
      <table className="list" aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" className={kind}>
                <span className={kind === "actions" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} className={kind} data-title={title}>
                  <div>{cell(item)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
