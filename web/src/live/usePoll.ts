import { useQuery, type QueryKey } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { isRefusal } from "../api/client";

const patience = 5000;

export interface Poll<Data> {
  data: Data | undefined;
  error: Error | null;
  /** When `data` came. */
  at: number;
  /** False once polling has stopped, failed or fallen behind: `data` is then of the past. */
  isCurrent: boolean;
}

/** Asks each second while it is `on` and the page is visible. That is the page's check-in. */
export function usePoll<Data>(
  key: QueryKey,
  ask: (signal: AbortSignal) => Promise<Data>,
  on: boolean,
): Poll<Data> {
  const { data, error, dataUpdatedAt } = useQuery({
    queryKey: ["poll", ...key],
    // A connection that dies in silence would otherwise hold up every later poll.
    queryFn: ({ signal }) => ask(AbortSignal.any([signal, AbortSignal.timeout(60_000)])),
    enabled: on,
    refetchInterval: 1000,
    refetchOnWindowFocus: true,
    gcTime: 0,
    structuralSharing: false,
    meta: { runsSql: true },
  });
  const [overdue, setOverdue] = useState(0);
  useEffect(() => {
    const timer = setTimeout(() => setOverdue(dataUpdatedAt), patience);
    return () => clearTimeout(timer);
  }, [dataUpdatedAt]);
  // Rows outlast an absent server, marked as old, but not a refusal.
  const refusal = isRefusal(error, "unreachable") ? null : error;
  return {
    data: refusal ? undefined : data,
    error: refusal,
    at: dataUpdatedAt,
    isCurrent: on && !error && overdue !== dataUpdatedAt,
  };
}
