import { expect, test } from "vitest";
import { dragged, freePlace, nudged, type Place } from "./layout";

test("no run of gestures makes panels overlap or leave the grid", () => {
  let seed = 1;
  const below = (count: number) => (seed = (seed * 48_271) % 2_147_483_647) % count;
  let places: Place[] = [];
  for (let id = 0; id < 8; id += 1) places.push({ id, ...freePlace(places, 1 + below(12), 3) });
  for (let step = 0; step < 500; step += 1) {
    const change = below(2) ? dragged : nudged;
    places = change(places, below(8), below(2) ? "move" : "resize", below(15) - 7, below(5) - 2);
    const cells = places.flatMap(({ x, y, width, height }) =>
      Array.from(
        { length: width * height },
        (_, n) => [x + (n % width), y + Math.floor(n / width)] as const,
      ),
    );
    expect(places).toHaveLength(8);
    expect(new Set(cells.map(String)).size).toBe(cells.length);
    expect(cells.filter(([x, y]) => x < 0 || x >= 12 || y < 0)).toEqual([]);
  }
});

test("an arrow key takes a panel past its neighbour, and no further than the edge", () => {
  const top = { id: 1, x: 0, y: 0, width: 12, height: 2 };
  const places = [top, { ...top, id: 2, y: 2, height: 5 }];
  const swapped = [
    { ...top, id: 2, height: 5 },
    { ...top, y: 5 },
  ];
  expect(nudged(places, 1, "move", 0, 1)).toEqual(swapped);
  expect(nudged(places, 2, "move", 0, -1)).toEqual(swapped);
  expect(nudged(places, 1, "move", 0, -1)).toEqual(places);
});
