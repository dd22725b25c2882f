import type { ReactNode } from "react";
import { counted, formatCount, formatShare } from "../format";
import { describeGap } from "../live/gaps";
import { Badge } from "../ui/Badge";
import type { Result } from "./views";

/** All that makes a view less than it seems. It stands on the view, so a screenshot has it too. */
export function Caveats({ result, notes = [] }: { result: Result; notes?: string[] }): ReactNode {
  const stream = "state" in result ? result : undefined;
  const gaps = stream?.gaps ?? [];
  const latest = gaps.toSorted((a, b) => a.from.localeCompare(b.from)).at(-1);
  const said = [...result.warnings, ...notes];
  if (result.truncated)
    said.unshift(`Only the first ${formatCount(result.rows?.length ?? 0)} rows`);
  return (
    <div className="row caveats">
      {stream?.sampled && (
        <Badge tone="warning" title="Weight counts and sums by _sample_weight.">
          Estimate: sampled at {formatShare(stream.sample_rate)}
        </Badge>
      )}
      {latest && (
        <Badge tone="warning" title={gaps.map((g) => `${describeGap(g)}. ${g.reason}`).join("\n")}>
          {describeGap(latest)}
          {gaps.length > 1 && `, and ${counted(gaps.length - 1, "earlier gap")}`}
        </Badge>
      )}
      {said.map((words) => (
        <Badge key={words} tone="warning">
          {words}
        </Badge>
      ))}
    </div>
  );
}
