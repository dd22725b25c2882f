import { queryOptions } from "@tanstack/react-query";
import { answer, api, type Schemas } from "../api/client";
import type { paths } from "../api/schema";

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

export const views = { all: "All", favorites: "Favorites", mine: "Mine", archived: "Archived" };

type Wanted = paths["/api/queries"]["get"]["parameters"]["query"];

export const shelfRead = (shelf: Shelf, query: Wanted) =>
  queryOptions({
    queryKey: [shelf, query],
    queryFn: () => answer(api.GET(`/api/${shelf}`, { params: { query } })),
  });
