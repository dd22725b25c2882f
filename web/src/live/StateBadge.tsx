import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { Badge } from "../ui/Badge";

interface Props {
  stream: Pick<Schemas["Stream"], "state" | "consuming">;
}

export function StateBadge({ stream: { state, consuming } }: Props): ReactNode {
  const [tone, words] = (
    {
      running: consuming ? ["good", "Running"] : ["danger", "Broker not answering"],
      paused: ["warning", "Paused"],
      cold: ["plain", "Cold"],
    } as const
  )[state];
  return (
    <Badge dot tone={tone}>
      {words}
    </Badge>
  );
}
