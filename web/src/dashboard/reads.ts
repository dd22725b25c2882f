import { queryOptions } from "@tanstack/react-query";
import { answer, api, type Schemas } from "../api/client";

export type Dashboard = Schemas["Dashboard"];

export const dashboardRead = (id: number) =>
  queryOptions({
    queryKey: ["dashboard", id],
    queryFn: () => answer(api.GET("/api/dashboards/{id}", { params: { path: { id } } })),
    // A colleague may be adding panels.
    refetchInterval: (read) => (read.state.data ? 10_000 : false),
  });
