import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { counted, sentence } from "../format";
import { Notice } from "../ui/Notice";
import { StopStream } from "./StopStream";

interface NoSlot {
  limit: "topics" | "per_person";
  allowed: number;
  slots: Schemas["Slot"][];
}

function headline({ limit, allowed, slots }: NoSlot): string {
  if (limit === "per_person") return `You may start ${counted(allowed, "stream")} at once`;
  if (slots.length < allowed) return `Too few of the ${counted(allowed, "stream slot")} are free`;
  return `All ${counted(allowed, "stream slot")} in use`;
}

/** Why the button beside it will not start a stream, and whom to ask. */
export function Obstacle({ problem }: { problem: Schemas["Problem"] }): ReactNode {
  if (problem.code === "forbidden") {
    return <Notice>You may watch a stream once somebody with use_streams has started it.</Notice>;
  }
  const noSlot = problem.code === "no_slot" ? (problem.details as unknown as NoSlot) : undefined;
  if (!noSlot?.slots.length) return <Notice tone="warning">{sentence(problem.message)}</Notice>;
  return (
    <Notice tone="warning">
      <p className="strong">{headline(noSlot)}</p>
      <ul>
        {noSlot.slots.map((slot, index) => (
          <li key={index}>
            {slot.topic ? `${slot.topic} on ${slot.profile ?? ""}` : "A topic that you may not see"}
            , {slot.pinned ? "pinned" : "started"} by {slot.started_by} <StopStream slot={slot} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}
