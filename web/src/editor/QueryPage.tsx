import type { EditorView } from "@codemirror/view";
import { useQuery } from "@tanstack/react-query";
import { useRef, useState, type ReactNode } from "react";
import { useLocation, useNavigate, useParams, useSearchParams } from "react-router";
import { profilesRead, queryRead } from "../api/reads";
import { NotFound } from "../app/Dead";
import { Chips, Favorite } from "../library/ItemControls";
import { NoProfiles, NoTopics } from "../topics/Nothing";
import { SelectField } from "../ui/Fields";
import { unguarded } from "../ui/LeavingGuard";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import type { Query } from "./draft";
import "./editor.css";
import { Saving } from "./Saving";
import { SchemaBrowser } from "./SchemaBrowser";
import { quoted } from "./sql";
import { useDraft } from "./useDraft";
import { useSources } from "./useSources";
import { OrdinaryWorkbench, StreamingWorkbench } from "./Workbench";

function startingSql(topic: string | null): string {
  return topic ? `select *\nfrom ${quoted(topic)}\norder by _received_at desc\nlimit 100` : "";
}

function Editor({
  saved,
  onCreated,
}: {
  saved?: Query;
  onCreated: (id: number) => void;
}): ReactNode {
  const [parameters] = useSearchParams();
  const kind = saved?.kind ?? (parameters.get("kind") === "ordinary" ? "ordinary" : "streaming");
  const isStreaming = kind === "streaming";
  const profiles = useQuery({ ...profilesRead, enabled: isStreaming });
  const names = profiles.data?.map(({ name }) => name) ?? [];
  const [chosen, setChosen] = useState(parameters.get("profile"));
  const profile = saved?.profile ?? chosen ?? names[0] ?? "";
  const editing = useDraft(saved, startingSql(parameters.get("topic")));
  const sources = useSources(kind, profile, editing.draft.sql);
  const viewRef = useRef<EditorView>(null);
  const Workbench = isStreaming ? StreamingWorkbench : OrdinaryWorkbench;

  const insert = (sql: string) => {
    viewRef.current?.dispatch(viewRef.current.state.replaceSelection(sql));
    viewRef.current?.focus();
  };
  const topics = profile ? (
    <>
      <SelectField
        label="Profile"
        value={profile}
        choices={[...new Set([...names, profile])]}
        disabled={!!saved}
        onChange={setChosen}
      />
      <SchemaBrowser
        noun="topics"
        sources={sources}
        insert={insert}
        empty={<NoTopics profile={profile} />}
      />
    </>
  ) : (
    <Loaded read={profiles}>{() => <NoProfiles />}</Loaded>
  );
  const noTables = (
    <Empty title="No tables">
      Land a topic with <code>streammill land</code>, or ask an administrator for a namespace.
    </Empty>
  );
  return (
    <Page
      className="full"
      title={saved?.name ?? (isStreaming ? "New Streaming Query" : "New Query")}
      about={saved?.description}
      before={saved && <Favorite shelf="queries" item={saved} />}
      beside={<Chips kind={kind} archived={saved?.archived} />}
      actions={<Saving {...{ saved, editing, kind, profile, onCreated }} />}
    >
      <div className="with-side">
        <section className="card side" aria-label="Schema">
          {isStreaming ? (
            topics
          ) : (
            <SchemaBrowser noun="tables" sources={sources} insert={insert} empty={noTables} />
          )}
        </section>
        <Workbench editing={editing} profile={profile} sources={sources.list} viewRef={viewRef} />
      </div>
    </Page>
  );
}

/** At /queries/new and /queries/ID. Saving leads from one to the other, and the editor runs on. */
export function Component(): ReactNode {
  const { id = "" } = useParams();
  const location = useLocation();
  const navigate = useNavigate();
  const isSaved = /^\d{1,15}$/.test(id);
  const read = useQuery({ ...queryRead(Number(id)), enabled: isSaved, gcTime: 5000 });
  if (!isSaved && id !== "new") return <NotFound />;
  if (isSaved && !read.data) {
    return (
      <Page title="Query">
        <Loaded read={read}>{() => null}</Loaded>
      </Page>
    );
  }
  const editor = (location.state as { editor?: string } | null)?.editor ?? location.key;
  const onCreated = (made: number) =>
    void navigate(`/queries/${made}`, { replace: true, state: { ...unguarded, editor } });
  return <Editor key={editor} saved={read.data} onCreated={onCreated} />;
}
