import { expect, test } from "vitest";
import { mappingOf, type Result, type View } from "../results/views";
import { plotOf } from "./plot";

const time = (second: number) => new Date(second * 1000).toISOString();

function plot(view: Omit<View, "name">, types: string[], rows: unknown[][], gaps: number[][] = []) {
  const columns = types.map((type, at) => ({ name: "abc"[at] ?? "", type }));
  const result = {
    columns,
    rows,
    at: time(100),
    gaps: gaps.map(([from = 0, to]) => ({ kind: "pause", from: time(from), to: to && time(to) })),
  } as Result;
  return plotOf(view.type, mappingOf({ ...view, name: "" }, columns), result);
}

const line = { type: "line", options: {} } as const;
const overTime = (seconds: number[], gaps: number[][]) =>
  plot(
    line,
    ["TIMESTAMPTZ", "BIGINT"],
    seconds.map((second) => [time(second), second]),
    gaps,
  );
const heights = ({ series }: ReturnType<typeof plot>) =>
  series.map(({ points }) => points.map(({ y }) => y));

test("a line breaks at a gap, whatever the order of the rows", () => {
  expect(heights(overTime([60, 1, 61, 2], [[3, 59]]))).toEqual([[1, 2, null, 60, 61]]);
});

test("it breaks at a gap inside one bucket, and on both sides of a bucket inside a gap", () => {
  expect(heights(overTime([0, 30, 60], [[40, 41]]))).toEqual([[0, 30, null, 60]]);
  expect(heights(overTime([0, 30, 60], [[20, 40]]))).toEqual([[0, null, 30, null, 60]]);
});

test("a gap that lasts is a hole until now, and one before the rows is none", () => {
  expect(overTime([50, 51], [[5, 9], [52]]).holes).toEqual([
    { name: "Paused", from: 52_000, to: 100_000 },
  ]);
});

test("points are not joined where a gap cannot be placed", () => {
  const rows = [
    ["07:00", 1],
    ["07:05", 2],
  ];
  expect(plot(line, ["VARCHAR", "BIGINT"], rows).mayJoin).toBe(true);
  expect(plot(line, ["VARCHAR", "BIGINT"], rows, [[1, 2]])).toMatchObject({
    mayJoin: false,
    notes: ["Points are not joined, as a is no timestamp"],
  });
});

test.each([-7200, 7200])("nor are they on times that are %i seconds off the clock", (offset) => {
  expect(overTime([offset + 1, offset + 60], [[3, 59]]).mayJoin).toBe(false);
  expect(overTime([offset + 1, offset + 60], []).mayJoin).toBe(true);
});

test("stacked series line up, and all break at a gap", () => {
  const rows = [
    [time(1), "x", 5],
    [time(2), "y", 6],
    [time(9), "x", 7],
  ];
  const area = { type: "area", options: { stacked: true } } as const;
  expect(heights(plot(area, ["TIMESTAMP", "VARCHAR", "DOUBLE"], rows, [[3, 8]]))).toEqual([
    [5, 0, null, 7],
    [0, 6, null, 0],
  ]);
});

test("whatever is not drawn is counted", () => {
  const types = ["VARCHAR", "BIGINT"];
  expect(
    plot({ type: "bar", options: {} }, types, [
      ["x", 1],
      ["x", 2],
    ]).notes,
  ).toEqual(["Not drawn: 1 value whose a repeats. Group by it."]);
  expect(
    plot({ type: "pie", options: {} }, types, [
      ["x", -1],
      ["y", 2],
    ]).notes,
  ).toEqual(["Not drawn: 1 value below zero or null"]);
  const odd = ["Infinity", "NaN", null, 1].map((value, at) => [String(at), value]);
  expect(plot(line, ["VARCHAR", "DOUBLE"], odd).notes).toEqual([
    "Not drawn: 2 infinite or NaN values",
  ]);
  const many = Array.from({ length: 26 }, (_, n) => [n ? time(1) : null, `group ${n}`, n]);
  expect(plot(line, ["DATE", "VARCHAR", "BIGINT"], many).notes).toEqual([
    "Not drawn: 1 row with no a",
    "Only 20 of 25 series",
  ]);
});
