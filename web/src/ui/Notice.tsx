import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { sentence } from "../format";

const icons = { info: Info, good: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

interface Props {
  tone?: keyof typeof icons;
  /** A button at its end. */
  action?: ReactNode;
  children: ReactNode;
}

export function Notice({ tone = "info", action, children }: Props): ReactNode {
  const Icon = icons[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

/** Nothing while there is no error. */
export function Problem(props: { error: Error | null | undefined; action?: ReactNode }): ReactNode {
  if (!props.error) return null;
  return (
    <Notice tone="danger" action={props.action}>
      <p className="keep-lines">{sentence(props.error.message)}</p>
    </Notice>
  );
}
