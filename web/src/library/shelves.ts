import type { Schemas } from "../api/client";

export type Item = Schemas["Item"];
export type Kind = Item["kind"];
export type Shelf = "queries" | "dashboards";

const nouns = { queries: "query", dashboards: "dashboard" };

export function nounOf(shelf: Shelf): string {
  return nouns[shelf];
}

/** The address of one half of a list. */
export function listOf(shelf: Shelf, kind: Kind): string {
  return `/${shelf}/${kind}`;
}
