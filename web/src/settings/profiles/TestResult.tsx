import type { ReactNode } from "react";
import type { Schemas } from "../../api/client";
import { sentence } from "../../format";
import { Badge } from "../../ui/Badge";
import { Notice } from "../../ui/Notice";

const tones = {
  ok: "good",
  failed: "danger",
  warning: "warning",
  "not used": "plain",
  "not tried": "plain",
} as const;

export function TestResult({ test }: { test: Schemas["ConnectionTest"] }): ReactNode {
  return (
    <>
      <Notice tone={test.ok ? "good" : "danger"}>
        <p className="keep-lines">{sentence(test.failure ?? "The connection works.")}</p>
      </Notice>
      {test.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {sentence(warning)}
        </Notice>
      ))}
      <ol className="bare-list steps" aria-label="Steps">
        {test.steps.map(({ name, status, detail }, index) => (
          <li key={index}>
            <span>{name.replace(/^./, (first) => first.toUpperCase())}</span>
            <Badge tone={tones[status]} dot>
              {status}
            </Badge>
            {detail && !(status === "failed" && test.failure?.endsWith(detail)) && (
              <p className="hint">{detail}</p>
            )}
          </li>
        ))}
      </ol>
    </>
  );
}
