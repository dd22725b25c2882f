import type { Schemas } from "../api/client";
import { formatClock } from "../format";

export type Gap = Schemas["Gap"];

export const gapNames: Record<Gap["kind"], string> = {
  pause: "Paused",
  outage: "Outage",
  lost: "Messages lost",
};

export function describeGap({ kind, from, to }: Gap): string {
  const span = to ? `${formatClock(from)}–${formatClock(to)}` : `since ${formatClock(from)}`;
  return `${gapNames[kind]} ${span}`;
}
