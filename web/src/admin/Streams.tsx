import { useQueries, useQuery } from "@tanstack/react-query";
import { Pin, Radio, SlidersHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { profilesRead, streamsRead, topicsRead } from "../api/reads";
import { useChange } from "../api/useChange";
import { counted, formatBytes, formatCount, formatDuration } from "../format";
import { formatRate, formatShare } from "../format";
import { StateBadge } from "../live/StateBadge";
import { ConfirmStop } from "../live/StopStream";
import { Figures, Names, Part } from "../settings/parts";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Confirm";
import { Problem } from "../ui/Notice";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/PagedList";
import { Empty, Loaded, Loading } from "../ui/States";
import { Ago } from "../ui/time";
import { Limits } from "./Limits";
import { keptFresh } from "./reads";

type Stream = Schemas["Stream"];
type Named = Pick<Stream, "profile" | "topic">;

const keyOf = ({ profile, topic }: Named) => `${profile}/${topic}`;
const paramsOf = ({ profile, topic }: Named) => ({ params: { path: { profile, topic } } });

function TopicName({ profile, topic }: Named): ReactNode {
  return (
    <div className="stream-name">
      <span className="strong">{topic}</span> <span className="hint">{profile}</span>
    </div>
  );
}

function PinButton({ pinned, ...stream }: Named & { pinned: boolean }): ReactNode {
  const path = "/api/profiles/{profile}/topics/{topic}/pin";
  const toggle = useChange(() =>
    answer(pinned ? api.DELETE(path, paramsOf(stream)) : api.PUT(path, paramsOf(stream))),
  );
  return (
    <Button busy={toggle.isPending} onClick={() => toggle.mutate()}>
      {pinned ? "Unpin" : "Pin"}
    </Button>
  );
}

function Stop({ stream, onClose }: { stream: Stream; onClose: () => void }): ReactNode {
  return (
    <ConfirmStop profile={stream.profile} topic={stream.topic} onClose={onClose}>
      <p>
        This drops its window{stream.pinned && " and its pin"}, and frees its slot. Watching now:{" "}
        {stream.viewers.join(", ") || "nobody"}.
      </p>
    </ConfirmStop>
  );
}

function Slots({
  streams,
  onStop,
}: {
  streams: Stream[];
  onStop: (of: Stream) => void;
}): ReactNode {
  return (
    <PagedList
      label="Streams"
      items={streams}
      keyOf={keyOf}
      columns={[
        { title: "Topic", cell: (stream) => <TopicName {...stream} /> },
        {
          title: "State",
          cell: (stream) => (
            <div className="row names">
              <StateBadge stream={stream} />
              {stream.pinned && (
                <Badge tone="info">
                  <Pin />
                  Pinned
                </Badge>
              )}
              {stream.sampled && (
                <Badge tone="warning">Sampled at {formatShare(stream.sample_rate)}</Badge>
              )}
              {stream.parse_failures > 0 && (
                <Badge tone="warning">{counted(stream.parse_failures, "parse failure")}</Badge>
              )}
              <p className="failure">
                {stream.gaps.find((gap) => gap.kind === "outage" && !gap.to)?.reason}
              </p>
            </div>
          ),
        },
        {
          title: "Started by",
          cell: ({ started_by, started_at }) => (
            <>
              {started_by} <span className="hint">{started_at && <Ago time={started_at} />}</span>
            </>
          ),
        },
        { title: "Watching", cell: ({ viewers }) => <Names names={viewers} none="Nobody" /> },
        { title: "Window", kind: "number", cell: ({ window }) => formatDuration(window.seconds) },
        {
          title: "Rate",
          kind: "number",
          cell: ({ rate, lag }) => (
            <>
              {rate === null ? "Unknown" : formatRate(rate)}{" "}
              <span className="hint">lag {lag === null ? "unknown" : formatCount(lag)}</span>
            </>
          ),
        },
        {
          title: "Budgets",
          kind: "number",
          cell: ({ window, row_budget, byte_budget }) => (
            <>
              {formatCount(window.rows)} of {counted(row_budget, "row")}{" "}
              <span className="hint">
                {formatBytes(window.bytes)} of {formatBytes(byte_budget)}
              </span>
            </>
          ),
        },
        {
          title: "Actions",
          kind: "actions",
          cell: (stream) => (
            <>
              <PinButton {...stream} />
              <Button onClick={() => onStop(stream)}>Stop</Button>
            </>
          ),
        },
      ]}
      empty={
        <Empty icon={Radio} title="Nothing is being consumed">
          A topic takes a slot when somebody starts a streaming query on it, or when it is pinned.
        </Empty>
      }
    />
  );
}

function ColdTopics({ profiles, streams }: { profiles: string[]; streams: Stream[] }): ReactNode {
  const reads = useQueries({
    queries: profiles.map((profile) => ({ ...topicsRead(profile), refetchInterval: 15_000 })),
  });
  const warm = new Set(streams.map(keyOf));
  const cold = profiles
    .flatMap((profile, index) =>
      (reads[index]?.data ?? []).map(({ name, settings }) => ({ profile, topic: name, settings })),
    )
    .filter((topic) => !warm.has(keyOf(topic)));
  if (reads.some((read) => read.isPending)) return <Loading />;
  const failed = reads.find((read) => !read.data);
  if (failed) return <Problem error={failed.error} />;
  return (
    <PagedList
      label="Cold topics"
      size={20}
      items={cold}
      keyOf={keyOf}
      columns={[
        { title: "Topic", cell: (topic) => <TopicName {...topic} /> },
        {
          title: "Budgets",
          kind: "number",
          cell: ({ settings: { row_budget = 0, byte_budget = 0 } }) =>
            `${counted(row_budget, "row")}, ${formatBytes(byte_budget)}`,
        },
        {
          title: "Actions",
          kind: "actions",
          cell: (topic) => <PinButton {...topic} pinned={false} />,
        },
      ]}
      empty={
        <Empty title="No enabled topic is cold">
          Enable topics under <Link to="/settings/sources">Streaming Data Sources</Link>.
        </Empty>
      }
    />
  );
}

export function Streams(): ReactNode {
  const read = useQuery({ ...streamsRead, ...keptFresh });
  const profiles = useQuery({ ...profilesRead, refetchInterval: 15_000 });
  const [dialog, open, close] = useDialog();
  const limits = read.data?.limits;
  return (
    <Page
      title="Streaming Queries"
      about="A slot is a topic: all who watch it share one consumer and one window."
      actions={
        limits && (
          <Button
            icon={SlidersHorizontal}
            onClick={() => open(<Limits limits={limits} onClose={close} />)}
          >
            Change limits
          </Button>
        )
      }
    >
      <Loaded read={read}>
        {({ limits: { topics, per_person, confirm_after_seconds: seconds }, streams }) => (
          <>
            <div className="card">
              <Figures
                figures={[
                  ["Slots in use", `${streams.length} of ${topics}`],
                  ["For one person", counted(per_person, "topic")],
                  ["Time limit", seconds === null ? "None" : formatDuration(seconds)],
                  ["People watching", new Set(streams.flatMap(({ viewers }) => viewers)).size],
                  [
                    "Memory",
                    formatBytes(streams.reduce((sum, each) => sum + each.window.bytes, 0)),
                  ],
                ]}
              />
            </div>
            <Slots
              streams={streams}
              onStop={(stream) => open(<Stop stream={stream} onClose={close} />)}
            />
            <Part
              title="Enabled, but cold"
              about="A pinned topic takes a slot and is consumed with nobody watching, also after a restart."
            >
              <Loaded read={profiles}>
                {(all) => <ColdTopics profiles={all.map(({ name }) => name)} streams={streams} />}
              </Loaded>
            </Part>
          </>
        )}
      </Loaded>
      {dialog}
    </Page>
  );
}
