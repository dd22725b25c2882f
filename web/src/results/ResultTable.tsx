import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { useMemo, useRef, useState, type ReactNode } from "react";
import type { Schemas } from "../api/client";
import { shortened } from "../format";
import { Dialog } from "../ui/Dialog";
import { Empty } from "../ui/States";
import "./results.css";
import { ValueTree } from "./ValueTree";
import { compareValues, kindOf, tableOf, textOf, type Row, type Table } from "./values";

const rowHeight = 29;
const longestCell = 200;

interface Order {
  column: number;
  descending: boolean;
}

function sorted({ columns, rows }: Table, order: Order | undefined): Row[] {
  const column = order && columns[order.column];
  if (!column) return rows;
  const kind = kindOf(column);
  return rows.toSorted((a, b) => {
    const [first, second] = [a[order.column], b[order.column]];
    if (first === null || second === null) return +(first === null) - +(second === null);
    return (order.descending ? -1 : 1) * compareValues(first, second, kind);
  });
}

/** In characters, and in steps, so that columns keep still as rows change. No number is cut. */
function widthsOf({ columns, rows }: Table): number[] {
  return columns.map((column, index) => {
    const kind = kindOf(column);
    let widest = column.name.length + 2;
    for (const row of kind === "number" ? rows : rows.slice(0, 50)) {
      widest = Math.max(widest, textOf(row[index], kind).length);
    }
    return Math.min(Math.ceil(widest / 4) * 4, 48) + 3;
  });
}

interface Props {
  label: string;
  result: Pick<Schemas["Result"], "columns" | "rows">;
}

/** Renders only the rows in sight. It fills its parent, or 60% of the window's height at most. */
export function ResultTable({ label, result }: Props): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [order, setOrder] = useState<Order>();
  const [opened, setOpened] = useState<[string, unknown][]>();
  const table = useMemo(() => tableOf(result), [result]);
  const rows = useMemo(() => sorted(table, order), [table, order]);
  const widths = useMemo(() => widthsOf(table), [table]);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 6,
    useFlushSync: false,
  });
  const { columns } = table;
  const kinds = columns.map(kindOf);
  const inSight = virtualizer.getVirtualItems();
  const numberWidth = String(rows.length).length + 4;

  const sortBy = (column: number) => {
    if (order?.column !== column) setOrder({ column, descending: false });
    else setOrder(order.descending ? undefined : { column, descending: true });
  };
  const header = columns.map(({ name, type }, index) => {
    const direction = order?.descending ? "descending" : "ascending";
    const isSorted = order?.column === index;
    return (
      <th
        key={index}
        scope="col"
        className={kinds[index]}
        aria-sort={isSorted ? direction : undefined}
        style={{ width: `${widths[index] ?? 0}ch` }}
      >
        <button type="button" title={type} onClick={() => sortBy(index)}>
          {name}
          {isSorted && (order.descending ? <ArrowDown /> : <ArrowUp />)}
        </button>
      </th>
    );
  });
  const body = inSight.map(({ index }) => {
    const row = rows[index] ?? [];
    const open = () => setOpened(columns.map(({ name }, at) => [name, row[at]]));
    return (
      <tr key={index} aria-rowindex={index + 2}>
        <th scope="row">
          <button type="button" aria-label={`Open row ${index + 1}`} onClick={open}>
            {index + 1}
          </button>
        </th>
        {row.map((value, at) => (
          <td key={at} className={`${kinds[at] ?? ""} ${value === null ? "null" : ""}`}>
            {shortened(textOf(value, kinds[at]), longestCell)}
          </td>
        ))}
      </tr>
    );
  });
  return (
    <div ref={scroller} className="result-table" role="group" aria-label={label} tabIndex={0}>
      <table
        aria-label={label}
        aria-rowcount={rows.length + 1}
        style={{ minWidth: `${widths.reduce((sum, width) => sum + width, numberWidth)}ch` }}
      >
        <thead>
          <tr aria-rowindex={1}>
            <th scope="col" style={{ width: `${numberWidth}ch` }}>
              <span className="unseen">Row</span>
            </th>
            {header}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden style={{ height: inSight[0]?.start ?? 0 }} />
          {body}
          <tr
            aria-hidden
            style={{ height: virtualizer.getTotalSize() - (inSight.at(-1)?.end ?? 0) }}
          />
        </tbody>
      </table>
      {rows.length === 0 && <Empty title="No rows" />}
      {opened && (
        <Dialog title="Row" wide onClose={() => setOpened(undefined)}>
          <ValueTree members={opened} />
        </Dialog>
      )}
    </div>
  );
}
