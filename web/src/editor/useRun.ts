import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { cache } from "../api/cache";
import { answer, api, isRefusal, type Schemas } from "../api/client";
import { useIdentity } from "../app/identity";
import { useOvertaken } from "../live/useOvertaken";
import { usePoll } from "../live/usePoll";
import type { Result } from "../results/views";
import { useSettled } from "../ui/time";

/** Running the editor's SQL, once or as a stream. */
export interface Run {
  start: () => void;
  isStarting: boolean;
  result: Result | undefined;
  /** The SQL that `result` and `error` are of. */
  sql: string | undefined;
  error: Error | null;
}

export function useExecution(sql: string): Run {
  const execute = useMutation({
    mutationFn: (text: string) => answer(api.POST("/api/lake/execute", { body: { sql: text } })),
    gcTime: 0,
  });
  return {
    start: () => execute.mutate(sql),
    isStarting: execute.isPending,
    result: execute.data,
    sql: execute.variables,
    error: execute.error,
  };
}

export interface Streaming extends Run {
  result: Schemas["StreamResult"] | undefined;
  /** That `result` is of. */
  profile: string;
  isOn: boolean;
  isCurrent: boolean;
  at: number;
  stop: () => void;
  /** Starting would show something else than is shown. */
  needsStart: boolean;
  /** What is known before a start, of the SQL as it is now. */
  streams: Schemas["Stream"][];
  obstacle: Schemas["Problem"] | undefined;
  typingError: Error | null;
}

interface Asked {
  profile: string;
  sql: string;
}

function send(verb: "start" | "poll", { profile, sql }: Asked, signal?: AbortSignal) {
  const request = { params: { path: { profile } }, body: { sql }, signal };
  return answer(api.POST(`/api/profiles/{profile}/${verb}`, request));
}

export function useStreaming(profile: string, sql: string): Streaming {
  const mayStart = useIdentity().use_streams;
  const [watched, setWatched] = useState({ profile, sql: "", on: false });
  const poll = usePoll([watched.profile, watched.sql], (s) => send("poll", watched, s), watched.on);
  const start = useMutation({
    mutationFn: (asked: Asked) => send(mayStart ? "start" : "poll", asked),
    gcTime: 0,
    onSuccess(result, asked) {
      cache.setQueryData(["poll", asked.profile, asked.sql], result);
      setWatched({ ...asked, on: true });
    },
    onError() {
      setWatched({ profile, sql: "", on: false });
      void cache.invalidateQueries({ queryKey: ["check"] });
    },
  });
  const needsStart =
    !watched.on ||
    watched.sql !== sql ||
    watched.profile !== profile ||
    poll.data?.state === "cold";

  const settled = useSettled(sql, 500);
  const check = useQuery({
    queryKey: ["check", profile, settled],
    queryFn: () =>
      answer(
        api.POST("/api/profiles/{profile}/check", {
          params: { path: { profile } },
          body: { sql: settled },
        }),
      ),
    enabled: needsStart && profile !== "" && settled.trim() !== "",
    refetchInterval: ({ state }) => (isRefusal(state.error, "invalid_query") ? false : 2000),
    gcTime: 0,
  });
  const known = settled === sql && needsStart ? check.data : undefined;
  const isWarm = known?.streams.every(({ state }) => state !== "cold");
  const obstacle = (!isWarm && known?.obstacle) || undefined;
  useOvertaken(start, obstacle);
  return {
    start: () => start.mutate({ profile, sql }),
    stop: () => setWatched({ ...watched, on: false }),
    isStarting: start.isPending,
    isOn: watched.on,
    isCurrent: poll.isCurrent,
    at: poll.at,
    needsStart,
    result: poll.data,
    sql: start.error ? start.variables.sql : watched.sql,
    profile: watched.profile,
    error: start.error ?? poll.error,
    streams: known?.streams ?? [],
    obstacle,
    typingError: settled === sql ? check.error : null,
  };
}
