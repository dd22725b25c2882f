import { Check, LayoutDashboard, Link2, Lock, Pencil, Plus } from "lucide-react";
import { useState, type ReactNode } from "react";
import type { Schemas } from "../api/client";
import { Chips, Favorite, ItemMenu } from "../library/ItemControls";
import { ResultView } from "../results/ResultView";
import type { Result } from "../results/views";
import { Button } from "../ui/Button";
import { Copyable } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { Checkbox } from "../ui/Fields";
import { Problem } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Empty, Loading } from "../ui/States";
import { AddPanel } from "./AddPanel";
import "./dashboard.css";
import { Grid } from "./Grid";
import type { Dashboard } from "./reads";

export interface Outcome {
  result?: Result;
  error?: Error | null;
}

function Share({ dashboard, onClose }: { dashboard: Dashboard; onClose: () => void }): ReactNode {
  const isStreaming = dashboard.kind === "streaming";
  const [live, setLive] = useState(isStreaming);
  const link = `${location.origin}/dashboards/${dashboard.id}${live ? "?live=1" : ""}`;
  return (
    <Dialog title="Share" onClose={onClose}>
      <div className="stack">
        <p>Whoever opens this link signs in, and sees the panels that they may query.</p>
        <Copyable text={link} label="Copy link" />
        {isStreaming && (
          <Checkbox
            label="Open it live"
            hint="That watches streams which are running. It never takes a slot."
            value={live}
            onChange={setLive}
          />
        )}
      </div>
    </Dialog>
  );
}

interface Props {
  dashboard: Dashboard;
  /** Its main buttons, and what stands above the panels. */
  controls: ReactNode;
  children?: ReactNode;
  outcomeOf: (query: number) => Outcome | undefined;
  /** For a panel with no outcome. */
  idle?: ReactNode;
}

/** What both kinds of dashboard have. */
export function Frame({ dashboard, controls, children, outcomeOf, idle }: Props): ReactNode {
  const [editing, setEditing] = useState(false);
  const [open, setOpen] = useState<"add" | "share">();
  const close = () => setOpen(undefined);
  const isEmpty = dashboard.panels.length === 0;
  const add = dashboard.may_change && (
    <Button icon={Plus} onClick={() => setOpen("add")}>
      Add panel
    </Button>
  );

  const body = ({ content }: Schemas["Panel"]) => {
    if (!content) return <Empty icon={Lock} title="You may not see this panel's query" />;
    const { result, error } = outcomeOf(content.query) ?? {};
    if (error) {
      return (
        <div className="panel-problem" tabIndex={0}>
          <Problem error={error} />
        </div>
      );
    }
    if (!result) return <div className="view">{idle ?? <Loading />}</div>;
    return <ResultView label={content.title} view={content.visualization} result={result} />;
  };
  return (
    <Page
      className="full"
      title={dashboard.name}
      about={dashboard.description}
      before={<Favorite shelf="dashboards" item={dashboard} />}
      beside={<Chips kind={dashboard.kind} archived={dashboard.archived} />}
      actions={
        <>
          {!isEmpty && controls}
          {!isEmpty && add}
          {dashboard.may_change && !isEmpty && (
            <Button
              className="arranger"
              icon={editing ? Check : Pencil}
              onClick={() => setEditing(!editing)}
            >
              {editing ? "Done" : "Arrange"}
            </Button>
          )}
          <Button icon={Link2} onClick={() => setOpen("share")}>
            Share
          </Button>
          <ItemMenu shelf="dashboards" item={dashboard} />
        </>
      }
    >
      {children}
      {isEmpty ? (
        <Empty icon={LayoutDashboard} title="No panels yet" action={add}>
          A panel shows one view of a saved {dashboard.kind === "streaming" && "streaming"} query.
        </Empty>
      ) : (
        <Grid dashboard={dashboard} editing={editing}>
          {body}
        </Grid>
      )}
      {open === "add" && <AddPanel dashboard={dashboard} onClose={close} />}
      {open === "share" && <Share dashboard={dashboard} onClose={close} />}
    </Page>
  );
}
