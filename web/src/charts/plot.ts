// From rows to points. Whatever is left out or joined up wrongly would be a lie, so it is noted.
import { counted } from "../format";
import { gapNames } from "../live/gaps";
import { compareText, figureOf, kindOf, placeOf, tableOf, textOf } from "../results/values";
import type { Column, Row, ValueKind } from "../results/values";
import type { Mapping, Result, ViewType } from "../results/views";

export const mostSeries = 20;

export interface Point {
  /** Milliseconds, a number, or the index of a category. */
  x: number;
  /** Null breaks the line. */
  y: number | null;
  /** Where its exact values are. A point that only fills in or breaks has none. */
  row?: Row;
}

export interface Series {
  name: string;
  points: Point[];
  figure: (row: Row) => string;
}

export interface Hole {
  name: string;
  from: number;
  to: number;
}

export interface Plot {
  axis: ValueKind;
  categories: string[];
  series: Series[];
  holes: Hole[];
  /** False if there is a gap, but no telling where on this axis. */
  mayJoin: boolean;
  heading: (row: Row) => string;
  notes: string[];
}

function locate(columns: Column[], name: string): { index: number; column: Column } {
  const index = columns.findIndex((column) => column.name === name);
  return { index, column: columns[index] ?? { name, type: "" } };
}

/**
 * Those that touch the drawn span or follow closely on it, such as one that still lasts. Nothing
 * if there is no telling where they are.
 */
function holesOf(result: Result, places: number[]): Hole[] | undefined {
  if (!("gaps" in result) || result.gaps.length === 0 || places.length === 0) return [];
  const [first, last] = [Math.min(...places), Math.max(...places)];
  const reach = last + Math.max(last - first, 60_000);
  const holes = result.gaps
    .map((gap) => ({
      name: gapNames[gap.kind],
      from: Math.max(Date.parse(gap.from), first),
      to: Date.parse(gap.to ?? result.at),
    }))
    .filter(({ from, to }) => from <= to && from <= reach);
  // A producer's own times may be hours off the server's, and a gap anywhere among them.
  const isOffClock =
    first > Date.parse(result.at) || result.gaps.every((gap) => Date.parse(gap.from) > reach);
  return isOffClock && places.length > 1 ? undefined : holes;
}

function brokenAt(holes: Hole[], points: Point[]): Point[] {
  return points.flatMap((point, index) => {
    const before = points[index - 1];
    const crosses = before && holes.some(({ from, to }) => from < point.x && to > before.x);
    return crosses ? [{ x: (before.x + point.x) / 2, y: null }, point] : [point];
  });
}

export function plotOf(type: ViewType, mapping: Mapping, result: Result): Plot {
  const { columns, rows } = tableOf(result);
  const x = locate(columns, mapping.x);
  const group = locate(columns, mapping.group);
  const kind = kindOf(x.column);
  const axis = type === "pie" || (type === "bar" && kind === "number") ? "other" : kind;
  const heading = (row: Row) => textOf(row[x.index], kind);
  const categories = axis === "other" ? [...new Set(rows.map(heading))] : [];
  const indexes = new Map(categories.map((name, index) => [name, index]));
  const placed = rows
    .map((row) => ({
      row,
      x: axis === "other" ? indexes.get(heading(row)) : placeOf(row[x.index], kind),
    }))
    .filter((each): each is { row: Row; x: number } => typeof each.x === "number")
    .sort((a, b) => a.x - b.x);
  const notes = [];
  if (placed.length < rows.length) {
    notes.push(`Not drawn: ${counted(rows.length - placed.length, "row")} with no ${mapping.x}`);
  }

  const groups = Map.groupBy(placed, ({ row }) => (mapping.group ? textOf(row[group.index]) : ""));
  const wanted = [...groups.keys()]
    .sort(compareText)
    .flatMap((name) => mapping.y.map((y) => ({ name, y: locate(columns, y) })));
  if (wanted.length > mostSeries) notes.push(`Only ${mostSeries} of ${wanted.length} series`);
  const places = [...new Set(placed.map((each) => each.x))];
  const found = axis === "time" ? holesOf(result, places) : undefined;
  const holes = found ?? [];
  const isJoined = type === "line" || type === "area";
  let hidden = 0;
  let unreal = 0;

  const series = wanted.slice(0, mostSeries).map(({ name, y }): Series => {
    let points = (groups.get(name) ?? []).map((each): Point => ({
      ...each,
      y: placeOf(each.row[y.index], "number"),
    }));
    unreal += points.filter((point) => point.y === null && point.row?.[y.index] !== null).length;
    if (mapping.stacked || type === "bar") {
      // Stacks and bars have one value at each place.
      const at = new Map(points.map((point) => [point.x, point]));
      hidden += points.length - at.size;
      points = places.map((place) => at.get(place) ?? { x: place, y: isJoined ? 0 : null });
    }
    const ofGroup = mapping.y.length > 1 ? `${name}: ${y.column.name}` : name || '""';
    return {
      name: mapping.group ? ofGroup : y.column.name,
      points: isJoined ? brokenAt(holes, points) : points,
      figure: (row) => figureOf(row[y.index], y.column),
    };
  });
  if (hidden > 0) {
    notes.push(`Not drawn: ${counted(hidden, "value")} whose ${mapping.x} repeats. Group by it.`);
  }
  if (unreal > 0 && type !== "pie") {
    notes.push(`Not drawn: ${counted(unreal, "infinite or NaN value")}`);
  }
  const mayJoin = found !== undefined || !("gaps" in result) || result.gaps.length === 0;
  const why = axis === "time" ? "is far from the gap's times" : "is no timestamp";
  if (isJoined && !mayJoin) notes.push(`Points are not joined, as ${mapping.x} ${why}`);
  const undrawable = series[0]?.points.filter(({ y }) => y === null || y < 0).length ?? 0;
  if (type === "pie" && undrawable > 0) {
    notes.push(`Not drawn: ${counted(undrawable, "value")} below zero or null`);
  }
  return { axis, categories, series, holes, mayJoin, heading, notes };
}
