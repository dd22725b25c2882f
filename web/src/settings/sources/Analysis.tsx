import type { ReactNode } from "react";
import type { Schemas } from "../../api/client";
import { counted, formatCount, formatDuration, formatRate, formatShare } from "../../format";
import { Notice } from "../../ui/Notice";
import { Figures } from "../parts";

const isAdded = (name: string) => /^(_sm_\w+|_received_at|_sample_weight)$/.test(name);

export function Analysis({ analysis }: { analysis: Schemas["Analysis"] }): ReactNode {
  const { messages, parse_failures, misfits, rate, sampled, sample_rate, columns } = analysis;
  const own = columns.filter(({ name }) => !isAdded(name));
  return (
    <>
      <Figures
        figures={[
          ["Messages read", formatCount(messages)],
          ["Parse failures", formatCount(parse_failures)],
          ["Rate", rate === null ? "Unknown" : formatRate(rate)],
          ["History kept", formatDuration(analysis.history_seconds)],
          ["Sampled", sampled ? `Yes, at ${formatShare(sample_rate)}` : "No"],
        ]}
      />
      {messages === 0 && (
        <Notice>It has no messages yet. Its columns will come from the first that arrive.</Notice>
      )}
      {sampled && (
        <Notice tone="warning">
          At this rate only {formatShare(sample_rate)} of its messages are kept, so counts and sums
          are estimates. A larger row budget keeps more.
        </Notice>
      )}
      {parse_failures > 0 && (
        <Notice tone="warning">
          <p>
            {formatCount(parse_failures)} of {counted(messages, "message")} could not be parsed.
            Check the format and schema below. The first failure:
          </p>
          <pre>{analysis.first_failure}</pre>
        </Notice>
      )}
      {misfits > 0 && (
        <Notice tone="warning">
          {counted(misfits, "value")} did not fit the type of a column, and would be null.
        </Notice>
      )}
      <div className="field">
        <span className="label">Columns</span>
        <ul className="typed" aria-label="Columns" tabIndex={0}>
          {[...own, ...columns.filter(({ name }) => isAdded(name))].map(({ name, type }) => (
            <li key={name}>
              <code className={isAdded(name) ? undefined : "strong"}>{name}</code>{" "}
              <code className="muted">{type}</code>
            </li>
          ))}
        </ul>
      </div>
    </>
  );
}
