import { useQuery } from "@tanstack/react-query";
import { Pause, Play, Radio } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "react-router";
import { answer, api, ApiError } from "../api/client";
import { useChange } from "../api/useChange";
import { useIdentity } from "../app/identity";
import { Facts } from "../live/Facts";
import { Obstacle } from "../live/Obstacle";
import { useOvertaken } from "../live/useOvertaken";
import { usePoll } from "../live/usePoll";
import { Button } from "../ui/Button";
import { Problem } from "../ui/Notice";
import { Empty } from "../ui/States";
import { Frame } from "./Frame";
import type { Dashboard } from "./reads";

export function StreamingDashboard({ dashboard }: { dashboard: Dashboard }): ReactNode {
  const params = { path: { id: dashboard.id } };
  const mayStart = useIdentity().use_streams;
  const [parameters, setParameters] = useSearchParams();
  const isLive = parameters.get("live") === "1";
  const setLive = (live: boolean) => setParameters(live ? { live: "1" } : {}, { replace: true });

  const poll = usePoll(
    ["dashboard", dashboard.id],
    (signal) => answer(api.POST("/api/dashboards/{id}/poll", { params, signal })),
    isLive,
  );
  const outcomes = poll.data?.results ?? [];
  const results = outcomes.flatMap(({ result }) => result ?? []);
  const polled = new Map(
    results.flatMap((result) => result.streams).map((s) => [`${s.profile}/${s.topic}`, s]),
  );
  const isFlowing = isLive && results.length > 0 && results.every(({ state }) => state !== "cold");
  // This is no check-in, so a still dashboard keeps no stream running.
  const status = useQuery({
    queryKey: ["dashboard streams", dashboard.id],
    queryFn: () => answer(api.GET("/api/dashboards/{id}/streams", { params })),
    enabled: !isFlowing,
    refetchInterval: 2000,
    gcTime: 0,
  });
  const known = isFlowing || status.error ? undefined : status.data;
  const hasCold = known?.streams.some(({ state }) => state === "cold") ?? false;
  const obstacle = (hasCold && known?.obstacle) || undefined;
  const isConsumed = isFlowing ? poll.isCurrent && poll.data?.consuming : known?.consuming;

  const start = useChange(() => answer(api.POST("/api/dashboards/{id}/start", { params })), {
    showsError: true,
    then: () => setLive(true),
  });
  useOvertaken(start, obstacle);
  const makeLive = () => (mayStart && !obstacle ? start.mutate() : setLive(true));
  // One button makes it live and holds it still, and so keeps the keyboard's focus.
  const controls = (
    <>
      {(!isLive || (hasCold && mayStart)) && (
        <Button
          key={isLive ? "again" : "toggle"}
          look="primary"
          icon={Play}
          busy={start.isPending}
          disabled={isLive && !!obstacle}
          onClick={makeLive}
        >
          {isLive ? "Start streaming" : "Make live"}
        </Button>
      )}
      {isLive && (
        <Button key="toggle" icon={Pause} onClick={() => setLive(false)}>
          Hold still
        </Button>
      )}
    </>
  );
  const outcomeOf = (query: number) => {
    const { result, error } = outcomes.find((outcome) => outcome.query === query) ?? {};
    return { result, error: error && new ApiError(error) };
  };
  const isWaiting = isLive && !poll.error;
  return (
    <Frame
      dashboard={dashboard}
      controls={controls}
      outcomeOf={outcomeOf}
      idle={isWaiting ? undefined : <Empty icon={Radio} title="Still until made live" />}
    >
      <div
        className={isConsumed ? "band consumed" : "band"}
        role="img"
        aria-label={`Its topics are ${isConsumed ? "" : "not "}being consumed`}
      />
      {obstacle && <Obstacle problem={obstacle} />}
      <Problem error={start.error ?? poll.error} />
      <Facts
        streams={results.length > 0 ? [...polled.values()] : (known?.streams ?? [])}
        now={poll.isCurrent ? results[0]?.at : undefined}
        asOf={results.length > 0 && !poll.isCurrent ? poll.at : undefined}
      />
    </Frame>
  );
}
