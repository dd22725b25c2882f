import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { setDiagnostics } from "@codemirror/lint";
import { Facet } from "@codemirror/state";
import { keymap, placeholder, type EditorView } from "@codemirror/view";
import { useEffect, type ReactNode, type RefObject } from "react";
import { CodeEditor } from "../code/CodeEditor";
import { sentence } from "../format";
import { complete, duckdb, rangeOf, type Source } from "./sql";

const known = Facet.define<Source[]>();
const language = [
  duckdb.language,
  placeholder("One SELECT. Ctrl+Space completes, and Ctrl+Enter runs it."),
  autocompletion({ icons: false, override: [(at) => complete(at.state.facet(known).flat(), at)] }),
  keymap.of([{ key: "Tab", run: acceptCompletion }]),
];

interface Props {
  sql: string;
  onChange: (sql: string) => void;
  sources: Source[];
  /** Of this very text. */
  error: Error | null;
  onRun: () => void;
  viewRef: RefObject<EditorView | null>;
}

export function SqlEditor({ sql, onChange, sources, error, onRun, viewRef }: Props): ReactNode {
  const run = () => {
    onRun();
    return true;
  };
  const extension = [language, known.of(sources), keymap.of([{ key: "Mod-Enter", run }])];

  const message = error && sentence(error.message);
  const { from, to } = (error && rangeOf(error, sql)) ?? {};
  useEffect(() => {
    const view = viewRef.current;
    if (!view) return;
    const isPlaced =
      message && from !== undefined && to !== undefined && to <= view.state.doc.length;
    const marks = isPlaced ? [{ from, to, message, severity: "error" as const }] : [];
    view.dispatch(setDiagnostics(view.state, marks));
  }, [message, from, to, viewRef]);

  return (
    <CodeEditor
      label="SQL"
      value={sql}
      onChange={onChange}
      extension={extension}
      viewRef={viewRef}
    />
  );
}
