import { queryOptions } from "@tanstack/react-query";
import { answer, api } from "../api/client";

/** For what changes by itself. It rests while the page is hidden. */
export const keptFresh = { refetchInterval: 2000 };

export const pipelinesRead = queryOptions({
  queryKey: ["pipelines"],
  queryFn: () => answer(api.GET("/api/pipelines")),
  ...keptFresh,
});

export const jobsRead = queryOptions({
  queryKey: ["jobs"],
  queryFn: () => answer(api.GET("/api/jobs")),
  ...keptFresh,
});
