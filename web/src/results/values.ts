// The server sends a number that JavaScript would round as a string. Nothing here loses its digits.
import type { Schemas } from "../api/client";

export type Column = Schemas["Column"];
export type Row = unknown[];
export type ValueKind = "number" | "time" | "other";

export interface Table {
  columns: Column[];
  rows: Row[];
}

export function tableOf({ columns, rows }: Pick<Schemas["Result"], "columns" | "rows">): Table {
  return { columns: columns ?? [], rows: rows ?? [] };
}

export function kindOf({ type }: Column): ValueKind {
  if (/^(U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\))$/.test(type))
    return "number";
  return /^(DATE|TIMESTAMP|TIMESTAMPTZ)$/.test(type) ? "time" : "other";
}

/** Nested values are written as DuckDB does, without quotes, as a string may hold a number. */
export function textOf(value: unknown, kind: ValueKind = "other"): string {
  if (typeof value === "string") {
    return kind === "time" ? value.replace("T", " ").replace(/(\.0+)?Z?$/, "") : value;
  }
  if (Array.isArray(value)) return `[${value.map((each) => textOf(each)).join(", ")}]`;
  if (typeof value !== "object" || value === null) return String(value);
  const members = Object.entries(value).map(([name, member]) => `${name}: ${textOf(member)}`);
  return `{${members.join(", ")}}`;
}

/** Its place on an axis, where rounding does not show. Null if it has none. */
export function placeOf(value: unknown, kind: ValueKind): number | null {
  if (typeof value !== "string" && typeof value !== "number") return null;
  // JavaScript would take a time without a zone for the browser's own.
  const place =
    kind === "time" ? Date.parse(String(value).replace(/T[\d:.]+$/, "$&Z")) : Number(value);
  return Number.isFinite(place) ? place : null;
}

const rounded = new Intl.NumberFormat("en", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});

/** With commas. Only a float is rounded. */
export function figureOf(value: unknown, column: Column): string {
  const kind = kindOf(column);
  if (kind !== "number") return textOf(value, kind);
  if (typeof value === "number") return rounded.format(value);
  return textOf(value).replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));
}

const collator = new Intl.Collator("en", { numeric: true });

export function compareText(a: string, b: string): number {
  return collator.compare(a, b);
}

/** For two values of one column that are not null. */
export function compareValues(a: unknown, b: unknown, kind: ValueKind): number {
  if (kind !== "number") return compareText(textOf(a), textOf(b));
  const [first, second] = [Number(a), Number(b)];
  if (Number.isNaN(first) || Number.isNaN(second))
    return +Number.isNaN(first) - +Number.isNaN(second);
  if (first !== second) return first - second;
  // Their digits differ beyond a double's.
  return (first < 0 ? -1 : 1) * compareText(textOf(a), textOf(b));
}
