import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { setDiagnostics } from "@codemirror/lint";
import { keymap, placeholder, type EditorView } from "@codemirror/view";
import { useEffect, useMemo, useRef, type ReactNode, type RefObject } from "react";
import { CodeEditor } from "../code/CodeEditor";
import { sentence } from "../format";
import { complete, duckdb, rangeOf, type Source } from "./sql";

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
  // Configuring the editor anew would close its list of completions.
  const latest = useRef({ sources, onRun });
  useEffect(() => {
    latest.current = { sources, onRun };
  });
  const extension = useMemo(() => {
    const run = () => {
      latest.current.onRun();
      return true;
    };
    return [
      duckdb.language,
      placeholder("One SELECT. Ctrl+Space completes, and Ctrl+Enter runs it."),
      autocompletion({ icons: false, override: [(at) => complete(latest.current.sources, at)] }),
      keymap.of([
        { key: "Mod-Enter", run },
        { key: "Tab", run: acceptCompletion },
      ]),
    ];
  }, []);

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
