// Pages that have nothing to show.
import { Compass, Lock, Unplug } from "lucide-react";
import type { ReactNode } from "react";
import { Link, Outlet, useRouteError } from "react-router";
import { Button } from "../ui/Button";
import { Page } from "../ui/Page";
import { Empty } from "../ui/States";
import { useIdentity } from "./identity";

export function NotFound(): ReactNode {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no page at this address">
        Check the link, or go to the <Link to="/dashboards">dashboards</Link>.
      </Empty>
    </Page>
  );
}

export function Crashed(): ReactNode {
  const error = useRouteError();
  return (
    <Page title="This page failed">
      <Empty
        icon={Unplug}
        title={error instanceof Error ? error.message : "It gave no reason"}
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      >
        The server may be away, or have been upgraded since this page was opened.
      </Empty>
    </Page>
  );
}

/** A route whose children are only for those with a permission. */
export function Needs({ permission }: { permission: "admin" | "manage_streams" }): ReactNode {
  if (useIdentity()[permission]) return <Outlet />;
  return (
    <Page title="No access">
      <Empty icon={Lock} title="You may not see this page">
        It is for {permission === "admin" ? "administrators" : `people with ${permission}`}. Ask an
        administrator for access.
      </Empty>
    </Page>
  );
}
