import type { UseQueryResult } from "@tanstack/react-query";
import { Inbox, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { isRefusal } from "../api/client";
import { Button } from "./Button";
import { Problem } from "./Notice";

export function Loading({ text = "Loading…" }: { text?: string }): ReactNode {
  return (
    <div className="state loading" role="status">
      <LoaderCircle className="spinning" />
      {text}
    </div>
  );
}

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  /** What to do about it. */
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, children, action }: EmptyProps): ReactNode {
  return (
    <div className="state">
      <Icon />
      <p className="state-title">{title}</p>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

interface LoadedProps<Data> {
  read: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/** A read's loading and error states. While the server is away, what was shown stays. */
export function Loaded<Data>({ read, children }: LoadedProps<Data>): ReactNode {
  if (read.error && !(read.data !== undefined && isRefusal(read.error, "unreachable"))) {
    const again = (
      <Button busy={read.isFetching} onClick={() => void read.refetch()}>
        Try again
      </Button>
    );
    return <Problem error={read.error} action={again} />;
  }
  return read.data === undefined ? <Loading /> : children(read.data);
}
