// What more than one page reads.
import { queryOptions } from "@tanstack/react-query";
import { answer, api } from "./client";

export const profilesRead = queryOptions({
  queryKey: ["profiles"],
  queryFn: () => answer(api.GET("/api/profiles")),
});

export const topicsRead = (profile: string) =>
  queryOptions({
    queryKey: ["topics", profile],
    queryFn: () =>
      answer(api.GET("/api/profiles/{profile}/topics", { params: { path: { profile } } })),
  });

export const tablesRead = queryOptions({
  queryKey: ["tables"],
  queryFn: () => answer(api.GET("/api/lake/tables")),
});

export const tableRead = (namespace: string, table: string) =>
  queryOptions({
    queryKey: ["table", namespace, table],
    queryFn: () =>
      answer(
        api.GET("/api/lake/tables/{namespace}/{table}", { params: { path: { namespace, table } } }),
      ),
  });

export const streamsRead = queryOptions({
  queryKey: ["streams"],
  queryFn: () => answer(api.GET("/api/streams")),
});

export const queryRead = (id: number) =>
  queryOptions({
    queryKey: ["query", id],
    queryFn: () => answer(api.GET("/api/queries/{id}", { params: { path: { id } } })),
  });
