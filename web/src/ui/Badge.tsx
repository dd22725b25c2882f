import type { ReactNode } from "react";

interface Props {
  tone?: "plain" | "info" | "good" | "warning" | "danger";
  /** Marks a state, as opposed to a kind. */
  dot?: boolean;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "plain", dot, title, children }: Props): ReactNode {
  return (
    <span className={`badge ${tone} ${dot ? "dotted" : ""}`} title={title}>
      {children}
    </span>
  );
}
