import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { ApiError, isRefusal } from "./client";

export const welcomeKey = ["welcome"];

function noticeSignOut(error: Error): void {
  if (error instanceof ApiError && error.status === 401) {
    void cache.invalidateQueries({ queryKey: welcomeKey });
  }
}

export const cache = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    // A server on this machine answers even when the browser believes that it is offline.
    queries: { retry: false, networkMode: "always", refetchOnWindowFocus: false },
    mutations: { networkMode: "always" },
  },
});

/** Reads again what is shown. Answers to SQL have their own pace, so they are left alone. */
export function refresh(): Promise<void> {
  return cache.invalidateQueries({ predicate: (query) => !query.meta?.runsSql });
}

/** After the server has been away: also repeats the SQL that could not reach it. */
export function rejoin(): Promise<void> {
  return cache.invalidateQueries({
    predicate: (query) => !query.meta?.runsSql || isRefusal(query.state.error, "unreachable"),
  });
}
