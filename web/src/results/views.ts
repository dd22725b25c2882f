import type { Schemas } from "../api/client";
import { kindOf, type Column } from "./values";

export type ViewType = Schemas["Visualization"]["type"];
export type View = Omit<Schemas["Visualization"], "id">;
export type Result = Schemas["Result"] | Schemas["StreamResult"];

export const viewNames: Record<ViewType, string> = {
  table: "Table",
  line: "Line",
  area: "Area",
  bar: "Bar",
  pie: "Pie",
  scatter: "Scatter",
  counter: "Counter",
};

/** Which columns a view draws, and how. */
export interface Mapping {
  x: string;
  y: string[];
  /** Its values each make a series. Empty for none. */
  group: string;
  stacked: boolean;
  label: string;
  prefix: string;
  suffix: string;
}

/** Options are saved as anybody gave them, so each is checked. What they leave out is guessed. */
export function mappingOf({ type, options }: View, columns: Column[]): Mapping {
  const text = (name: string) => (typeof options[name] === "string" ? options[name] : undefined);
  const named = (kind: string) => columns.filter((c) => kindOf(c) === kind).map((c) => c.name);
  const [times, numbers, others] = [named("time"), named("number"), named("other")];
  const likely = {
    pie: [...others, ...times],
    scatter: numbers.length > 1 ? numbers : [...times, ...others],
  } as Partial<Record<ViewType, string[]>>;
  const guess = (likely[type] ?? [...times, ...others])[0] ?? columns[0]?.name ?? "";
  const x = type === "counter" ? "" : (text("x") ?? guess);
  const given = Array.isArray(options.y) ? options.y.filter((y) => typeof y === "string") : null;
  const candidates = numbers.filter((name) => name !== x);
  if (type === "counter") candidates.push(...times, ...others);
  const isSingle = type === "pie" || type === "counter";
  const y = (given ?? candidates.slice(0, 4)).slice(0, isSingle ? 1 : undefined);
  const spare = others.filter((name) => name !== x);
  const likelyGroup = text("x") === undefined && spare.length === 1 ? spare[0] : undefined;
  return {
    x,
    y,
    group: isSingle ? "" : (text("group") ?? likelyGroup ?? ""),
    stacked: options.stacked === true && (type === "area" || type === "bar"),
    label: text("label") ?? "",
    prefix: text("prefix") ?? "",
    suffix: text("suffix") ?? "",
  };
}

/** Why it cannot be drawn from these columns, if it cannot. */
export function flawOf(type: ViewType, mapping: Mapping, columns: Column[]): string | undefined {
  if (mapping.y.length === 0) return "It needs a column of numbers to draw. Choose one.";
  for (const name of [mapping.x, mapping.group, ...mapping.y].filter(Boolean)) {
    const column = columns.find((each) => each.name === name);
    if (!column) return `The result has no column "${name}". Change the query or this view.`;
    if (type !== "counter" && mapping.y.includes(name) && kindOf(column) !== "number") {
      return `"${name}" is ${column.type}, not a number. Cast it, or choose another column.`;
    }
  }
  return undefined;
}
