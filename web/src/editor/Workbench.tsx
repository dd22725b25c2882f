// The editor's right side: the SQL, the button that runs it, and the result.
import type { EditorView } from "@codemirror/view";
import { Eye, Play, Radio, Square, Table2 } from "lucide-react";
import type { ReactNode, RefObject } from "react";
import { useIdentity } from "../app/identity";
import { Facts } from "../live/Facts";
import { Obstacle } from "../live/Obstacle";
import { Button } from "../ui/Button";
import { Problem } from "../ui/Notice";
import { Empty, Loading } from "../ui/States";
import type { Source } from "./sql";
import { SqlEditor } from "./SqlEditor";
import type { Editing } from "./useDraft";
import { useExecution, useStreaming, type Run } from "./useRun";
import { Views } from "./Views";

interface Props {
  editing: Editing;
  profile: string;
  sources: Source[];
  viewRef: RefObject<EditorView | null>;
}

interface LayoutProps extends Props {
  run: Run;
  mayRun: boolean;
  typingError?: Error | null;
  controls: ReactNode;
  facts?: ReactNode;
  idle: ReactNode;
}

function Layout({ editing: { draft, change }, run, ...props }: LayoutProps): ReactNode {
  const isOfThisSql = run.sql === draft.sql;
  return (
    <div className="stack">
      <SqlEditor
        sql={draft.sql}
        onChange={(sql) => change({ sql })}
        sources={props.sources}
        error={(isOfThisSql ? run.error : null) ?? props.typingError ?? null}
        onRun={() => {
          if (props.mayRun) run.start();
        }}
        viewRef={props.viewRef}
      />
      <div className="row run-bar">
        {props.controls}
        {run.result && !isOfThisSql && (
          <p className="hint">The result is of the SQL before your edits.</p>
        )}
      </div>
      <Problem error={run.error} />
      {props.facts}
      <Views
        views={draft.views}
        onChange={(views) => change({ views })}
        result={run.result}
        otherwise={run.isStarting ? <Loading text="Running…" /> : props.idle}
      />
    </div>
  );
}

export function OrdinaryWorkbench(props: Props): ReactNode {
  const { sql } = props.editing.draft;
  const run = useExecution(sql);
  const mayRun = sql.trim() !== "";
  return (
    <Layout
      {...props}
      run={run}
      mayRun={mayRun}
      controls={
        <Button
          look="primary"
          icon={Play}
          busy={run.isStarting}
          disabled={!mayRun}
          onClick={run.start}
        >
          Execute
        </Button>
      }
      idle={<Empty icon={Table2} title="Execute the query to see its result" />}
    />
  );
}

export function StreamingWorkbench(props: Props): ReactNode {
  const { sql } = props.editing.draft;
  const mayStart = useIdentity().use_streams;
  const run = useStreaming(props.profile, sql);
  const { result, obstacle } = run;
  const mayRun = sql.trim() !== "" && props.profile !== "" && !obstacle;
  const starter = (
    <Button
      key={run.isOn ? "again" : "toggle"}
      look="primary"
      icon={mayStart ? Play : Eye}
      busy={run.isStarting}
      disabled={!mayRun}
      onClick={run.start}
    >
      {mayStart ? "Start streaming" : "Watch"}
    </Button>
  );
  // The button that starts becomes the one that stops, and so keeps the keyboard's focus.
  const controls = (
    <>
      {run.needsStart && starter}
      {run.isOn && (
        <Button key="toggle" icon={Square} onClick={run.stop}>
          Stop watching
        </Button>
      )}
      {result && run.profile !== props.profile && (
        <p className="hint">The result is from the profile {run.profile}.</p>
      )}
      {obstacle && <Obstacle problem={obstacle} />}
    </>
  );
  const facts = (
    <Facts
      streams={result?.streams ?? run.streams}
      now={result && run.isCurrent ? result.at : undefined}
      asOf={result && !run.isCurrent ? run.at : undefined}
    />
  );
  return (
    <Layout
      {...props}
      run={run}
      mayRun={mayRun}
      typingError={run.typingError}
      controls={controls}
      facts={facts}
      idle={
        <Empty icon={Radio} title="Not streaming">
          A stream has what arrives from its start on, and is consumed only while somebody watches.
        </Empty>
      }
    />
  );
}
