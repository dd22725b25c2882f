// What pipelines and jobs share.
import { useQuery } from "@tanstack/react-query";
import { ArrowLeft, ScrollText } from "lucide-react";
import { useLayoutEffect, useRef, useState, type ReactNode } from "react";
import { Link } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { useChange } from "../api/useChange";
import { formatCount, formatDuration, sentence } from "../format";
import { Part } from "../settings/parts";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Confirm, useDialog } from "../ui/Confirm";
import { Empty, Loaded } from "../ui/States";
import { keptFresh } from "./reads";

type Pipeline = Schemas["Pipeline"];
type Kind = "pipelines" | "jobs";

export function nameOf({ collection, name }: Pipeline): string {
  return collection ? `${collection}/${name}` : name;
}

export function lagOf({ lag_messages, lag_ms }: Pipeline): string {
  if (lag_messages === null) return lag_ms === null ? "Unknown" : formatDuration(lag_ms / 1000);
  const behind = lag_messages > 0 && lag_ms ? `, ${formatDuration(lag_ms / 1000)} behind` : "";
  return formatCount(lag_messages) + behind;
}

const tones: Partial<Record<string, "plain" | "good" | "info" | "warning">> = {
  disabled: "plain",
  starting: "info",
  stopping: "info",
  scheduled: "info",
  running: "good",
  succeeded: "good",
  waiting: "warning",
  restarting: "warning",
  interrupted: "warning",
};

/** The state of a pipeline or a job, or the outcome of a run. */
export function Status({ state }: { state: string }): ReactNode {
  return (
    <Badge tone={tones[state] ?? "danger"} dot>
      {state.replace("_", " ").replace(/^./, (first) => first.toUpperCase())}
    </Badge>
  );
}

export function StatusCell({ state, error }: Pipeline | Schemas["Job"]): ReactNode {
  return (
    <>
      <Status state={state} />
      {error && <p className="failure">{sentence(error)}</p>}
    </>
  );
}

export function Back({ to }: { to: Kind }): ReactNode {
  return (
    <Link className="button quiet icon-only" to={`/admin/${to}`} aria-label={`All ${to}`}>
      <ArrowLeft />
    </Link>
  );
}

const consequences = {
  pipelines: "It commits what it has, and lands nothing more until it is enabled again.",
  jobs: "Its schedule starts no more runs until it is enabled again.",
};

interface SwitchProps {
  kind: Kind;
  name: string;
  item: Pipeline | Schemas["Job"];
}

/** Enables or disables it. Enabling a failed pipeline tries it again. */
export function Switch({ kind, name, item }: SwitchProps): ReactNode {
  const [dialog, open, close] = useDialog();
  const params = { path: { id: item.id } };
  const set = (enabled: boolean) =>
    answer(api.PUT(`/api/${kind}/{id}/enabled`, { params, body: { enabled } }));
  const enable = useChange(() => set(true), { says: `Enabled ${name}.` });
  const disable = () =>
    open(
      <Confirm
        title={`Disable ${name}?`}
        verb="Disable"
        says={`Disabled ${name}.`}
        request={() => set(false)}
        onClose={close}
      >
        <p>{consequences[kind]}</p>
      </Confirm>,
    );
  return (
    <>
      {kind === "pipelines" && item.enabled && item.state === "failed" && (
        <Button onClick={() => enable.mutate()}>Try again</Button>
      )}
      <Button busy={enable.isPending} onClick={item.enabled ? disable : () => enable.mutate()}>
        {item.enabled ? "Disable" : "Enable"}
      </Button>
      {dialog}
    </>
  );
}

/** It follows new lines, unless the reader has scrolled up. */
function Lines({ lines }: { lines: Schemas["Log"]["lines"] }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [lines]);
  return (
    <div
      ref={box}
      className="log"
      role="log"
      aria-label="Output"
      aria-live="off"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        follows.current = scrollHeight - scrollTop - clientHeight < 24;
      }}
    >
      {lines.map(({ time, note, text }, index) => (
        <div key={index}>
          <time dateTime={time}>{time.slice(0, 19).replace("T", " ")}</time>
          <span className={note ? "note" : undefined}>{text}</span>
        </div>
      ))}
    </div>
  );
}

const mostLines = 10_000;

interface LogProps {
  title: string;
  /** Tells it from other logs. */
  id: string;
  fetch: (query: { lines: number }) => Promise<Schemas["Log"]>;
}

export function Log({ title, id, fetch }: LogProps): ReactNode {
  const [lines, setLines] = useState(200);
  const read = useQuery({
    queryKey: ["log", id, lines],
    queryFn: () => fetch({ lines }),
    gcTime: 0,
    ...keptFresh,
  });
  const truncated = read.data?.truncated;
  return (
    <Part
      title={title}
      about={`${truncated ? `The last ${formatCount(lines)} lines. ` : ""}Times are in UTC.`}
      actions={
        truncated &&
        lines < mostLines && (
          <Button onClick={() => setLines(Math.min(lines * 10, mostLines))}>Show more</Button>
        )
      }
    >
      <Loaded read={read}>
        {(log) =>
          log.lines.length > 0 ? (
            <Lines lines={log.lines} />
          ) : (
            <div className="card">
              <Empty icon={ScrollText} title="It has printed nothing" />
            </div>
          )
        }
      </Loaded>
    </Part>
  );
}
