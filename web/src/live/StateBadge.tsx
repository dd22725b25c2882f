import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { Badge } from "../ui/Badge";

const looks = {
  running: ["good", "Running"],
  silent: ["danger", "Broker not answering"],
  paused: ["warning", "Paused"],
  cold: ["plain", "Cold"],
} as const;

interface Props {
  stream: Pick<Schemas["Stream"], "state" | "consuming">;
}

export function StateBadge({ stream: { state, consuming } }: Props): ReactNode {
  const [tone, words] = looks[state === "running" && !consuming ? "silent" : state];
  return (
    <Badge dot tone={tone}>
      {words}
    </Badge>
  );
}
