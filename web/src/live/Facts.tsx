import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { answer, api, type Schemas } from "../api/client";
import { streamsRead } from "../api/reads";
import { useChange } from "../api/useChange";
import { useIdentity } from "../app/identity";
import { counted, formatClock, formatCount, formatDuration, formatRate } from "../format";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import "./live.css";
import { StateBadge } from "./StateBadge";
import { StopStream } from "./StopStream";

type Stream = Schemas["Stream"];

function Fact(props: { name: string; worry?: boolean; children: ReactNode }): ReactNode {
  return (
    <div className={props.worry ? "worry" : undefined}>
      <dt>{props.name}</dt>
      <dd>{props.children}</dd>
    </div>
  );
}

function Figures({ stream }: { stream: Stream }): ReactNode {
  const { window, rate, lag, parse_failures: failures, viewers } = stream;
  const misfits = Object.values(stream.misfits).reduce((sum, count) => sum + count, 0);
  return (
    <dl>
      <Fact name="Window">
        {formatDuration(window.seconds)}
        {window.from && ` from ${formatClock(window.from)} UTC`}
      </Fact>
      <Fact name="Rate">{rate === null ? "unknown" : formatRate(rate)}</Fact>
      <Fact name="Lag">{lag === null ? "unknown" : formatCount(lag)}</Fact>
      <Fact name="Parse failures" worry={failures > 0}>
        {formatCount(failures)}
      </Fact>
      {misfits > 0 && (
        <Fact name="Misfits" worry>
          {formatCount(misfits)}
        </Fact>
      )}
      <Fact name={stream.pinned ? "Pinned by" : "Started by"}>{stream.started_by}</Fact>
      <Fact name="Watching">
        <span title={viewers.join(", ")}>{counted(viewers.length, "person", "people")}</span>
      </Fact>
    </dl>
  );
}

/** Asks in the limit's last quarter, five minutes ahead at most. `now` is the server's. */
function TimeLimit({ stream, now }: { stream: Stream; now: string }): ReactNode {
  const { profile, topic, confirm_by: deadline, needs_confirmation: isOver } = stream;
  const mayConfirm = useIdentity().use_streams;
  // An administrator may set one while this page is open.
  const read = useQuery({ ...streamsRead, refetchInterval: deadline ? 15_000 : false });
  const limit = read.data?.limits.confirm_after_seconds ?? 0;
  const confirm = useChange(() =>
    answer(
      api.POST("/api/profiles/{profile}/topics/{topic}/confirm", {
        params: { path: { profile, topic } },
      }),
    ),
  );
  const left = deadline ? (Date.parse(deadline) - Date.parse(now)) / 1000 : Infinity;
  if (!isOver && left > Math.min(limit / 4, 300)) return null;
  const button = (
    <Button look="primary" busy={confirm.isPending} onClick={() => confirm.mutate()}>
      Keep streaming
    </Button>
  );
  return (
    <Notice tone="warning" action={mayConfirm && button}>
      <span role="alert">
        <b>{topic}</b> {isOver ? "has paused at" : "is near"} its time limit.
      </span>{" "}
      {!isOver && `It pauses in ${formatDuration(left)}. `}
      {mayConfirm
        ? "Do you still want it?"
        : `Ask ${stream.started_by ?? "somebody"} to confirm it.`}
    </Notice>
  );
}

interface Props {
  streams: Stream[];
  /** The server's time, while this page is watching them. */
  now?: string;
  /** When they were last heard of, if that is not now. */
  asOf?: number;
}

/** What must be in sight of anything drawn from these streams. */
export function Facts({ streams, now, asOf }: Props): ReactNode {
  if (streams.length === 0) return null;
  const notices = now ? streams.flatMap((s) => (s.state === "cold" ? [] : s.notices)) : [];
  return (
    <section className="facts" aria-label="Streams">
      {streams.map((stream) => (
        <div key={`${stream.profile}/${stream.topic}`} className="row">
          {asOf ? <Badge dot>As of {formatClock(asOf)}</Badge> : <StateBadge stream={stream} />}
          <span className="strong" title={`On ${stream.profile}`}>
            {stream.topic}
          </span>
          {stream.state !== "cold" && <Figures stream={stream} />}
          {!now && !asOf && <StopStream slot={stream} />}
        </div>
      ))}
      {now &&
        streams.map((stream) => (
          <TimeLimit key={`${stream.profile}/${stream.topic}`} stream={stream} now={now} />
        ))}
      {notices.length > 0 && (
        <Notice tone="warning">
          {notices.map((notice, index) => (
            <p key={index}>{notice.replace(/\d{4}-\d\d-\d\dT([\d:]{8})[.\d]*Z/g, "$1")}</p>
          ))}
        </Notice>
      )}
    </section>
  );
}
