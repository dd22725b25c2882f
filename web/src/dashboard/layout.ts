export const gridColumns = 12;
const leastSize = 2;
const mostHeight = 100;

export interface Place {
  id: number;
  x: number;
  y: number;
  width: number;
  height: number;
}

export type Gesture = "move" | "resize";

const overlap = (a: Place, b: Place) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const clamp = (value: number, least: number, most: number) =>
  Math.min(Math.max(value, least), most);

export function inReadingOrder<Each extends Place>(places: Each[]): Each[] {
  return places.toSorted((a, b) => a.y - b.y || a.x - b.x);
}

/** Each goes as high as it can without passing one before it, and keeps clear of `fixed`. */
function settle(places: Place[], fixed?: Place): Place[] {
  const settled: Place[] = [];
  for (const { id, x, width, height } of inReadingOrder(places)) {
    const above = settled.filter((other) => other.x < x + width && x < other.x + other.width);
    const place = { id, x, width, height, y: Math.max(0, ...above.map((o) => o.y + o.height)) };
    if (fixed && overlap(place, fixed)) place.y = fixed.y + fixed.height;
    settled.push(place);
  }
  return settled;
}

/** The layout after one panel has been moved or resized by so many columns and rows. */
export function dragged(
  places: Place[],
  id: number,
  gesture: Gesture,
  dx: number,
  dy: number,
): Place[] {
  const old = places.find((place) => place.id === id);
  if (!old) return places;
  const { x, y, width, height } = old;
  const wanted =
    gesture === "move"
      ? { id, width, height, x: clamp(x + dx, 0, gridColumns - width), y: Math.max(y + dy, 0) }
      : {
          id,
          x,
          y,
          width: clamp(width + dx, leastSize, gridColumns - x),
          height: clamp(height + dy, leastSize, mostHeight),
        };
  const others = places.filter((place) => place !== old);
  return settle([wanted, ...settle(others, wanted)]);
}

/** One press of an arrow key. Up or down, a move goes as far as it takes to pass a neighbour. */
export function nudged(
  places: Place[],
  id: number,
  gesture: Gesture,
  dx: number,
  dy: number,
): Place[] {
  if (gesture === "resize" || dy === 0) return dragged(places, id, gesture, dx, dy);
  const rowIn = (layout: Place[]) => layout.find((place) => place.id === id)?.y;
  for (let rows = 1; rows <= mostHeight; rows += 1) {
    const layout = dragged(places, id, gesture, 0, dy * rows);
    if (rowIn(layout) !== rowIn(places)) return layout;
  }
  return places;
}

/** The first gap, in reading order, that a new panel of this size fits. */
export function freePlace(places: Place[], width: number, height: number): Omit<Place, "id"> {
  for (let y = 0; ; y += 1) {
    for (let x = 0; x + width <= gridColumns; x += 1) {
      const place = { x, y, width, height };
      if (!places.some((other) => overlap({ id: 0, ...place }, other))) return place;
    }
  }
}
