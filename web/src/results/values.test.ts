import { expect, test } from "vitest";
import { compareValues, figureOf, kindOf, placeOf, textOf } from "./values";

const column = (type: string) => ({ name: "c", type });

test.each([
  ["-9007199254740993", "BIGINT", "-9,007,199,254,740,993"],
  [9007199254740991, "BIGINT", "9,007,199,254,740,991"],
  ["1234.567891234500", "DECIMAL(20,12)", "1,234.567891234500"],
  [1234.5678, "DOUBLE", "1,234.57"],
  [0.000012345, "DOUBLE", "0.0000123"],
  ["NaN", "DOUBLE", "NaN"],
  ["18446744073709551615", "UBIGINT", "18,446,744,073,709,551,615"],
  [-1234, "SMALLINT", "-1,234"],
  ["12345", "VARCHAR", "12345"],
])("the figure of %s as %s", (value, type, figure) => {
  expect(figureOf(value, column(type))).toBe(figure);
});

test("a list of numbers is no number", () => {
  expect(kindOf(column("BIGINT[]"))).toBe("other");
});

test("times keep their fractions, and are in UTC with or without a zone", () => {
  expect(textOf("2026-08-09T07:12:00.000000Z", "time")).toBe("2026-08-09 07:12:00");
  expect(textOf("2026-08-09T07:12:00.000100Z", "time")).toBe("2026-08-09 07:12:00.000100");
  for (const time of ["1970-01-02T00:00:00.000000Z", "1970-01-02T00:00:00.000", "1970-01-02"]) {
    expect(placeOf(time, "time")).toBe(86_400_000);
  }
});

test("numbers sort by digits that a double lacks", () => {
  const below = ["-9007199254740993", "-9007199254740992", 9, 10];
  const wanted = [...below, "9007199254740992", "9007199254740993", "Infinity", "NaN"];
  expect(wanted.toReversed().sort((a, b) => compareValues(a, b, "number"))).toEqual(wanted);
});
