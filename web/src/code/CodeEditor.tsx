import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useEffectEvent, useImperativeHandle, useLayoutEffect, useRef } from "react";
import type { ReactNode, RefObject } from "react";
import "./code.css";

const nonce = document.querySelector<HTMLMetaElement>("meta[name=csp-nonce]")?.content ?? "";
const given = new Compartment();

/** Chromium would itself replace coloured text with inline styles, which the page's policy forbids. */
function typeOverSelection(event: InputEvent, view: EditorView): boolean {
  const text = event.data;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } =
    getSelection() as Selection;
  if (event.inputType !== "insertText" || text === null || isCollapsed) return false;
  // The editor hears of a new selection a moment after the browser has made it.
  if (view.state.selection.main.empty && anchorNode && focusNode) {
    const anchor = view.posAtDOM(anchorNode, anchorOffset);
    view.dispatch({ selection: { anchor, head: view.posAtDOM(focusNode, focusOffset) } });
  }
  const { from, to } = view.state.selection.main;
  const insert = () =>
    view.state.update(view.state.replaceSelection(text), { userEvent: "input.type" });
  const handlers = view.state.facet(EditorView.inputHandler);
  if (!handlers.some((handle) => handle(view, from, to, text, insert))) view.dispatch(insert());
  return true;
}

// Tab is left to the browser, so that the keyboard can leave the editor.
const basics = [
  EditorView.cspNonce.of(nonce),
  EditorView.lineWrapping,
  EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
  lineNumbers(),
  history(),
  bracketMatching(),
  closeBrackets(),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.propertyName], color: "var(--code-keyword)" },
      { tag: tags.string, color: "var(--code-string)" },
      { tag: [tags.number, tags.bool, tags.null, tags.typeName], color: "var(--code-number)" },
      { tag: tags.comment, color: "var(--muted)" },
    ]),
  ),
];

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** Its language and whatever else it needs. Parts that stay the same keep their state. */
  extension: Extension;
  viewRef?: RefObject<EditorView | null>;
}

export function CodeEditor({ label, value, onChange, extension, viewRef }: Props): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const editorRef = useRef<EditorView>(null);
  const current = useEffectEvent(() => value);
  const report = useEffectEvent((text: string) => {
    if (text !== value) onChange(text);
  });

  useLayoutEffect(() => {
    const view = new EditorView({
      parent: parent.current ?? undefined,
      state: EditorState.create({
        doc: current(),
        extensions: [
          given.of([]),
          basics,
          EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
          EditorView.updateListener.of((update) => {
            if (update.docChanged) report(update.state.doc.toString());
          }),
        ],
      }),
    });
    editorRef.current = view;
    return () => view.destroy();
  }, [label]);
  useImperativeHandle(viewRef, () => editorRef.current as EditorView);

  useEffect(() => {
    editorRef.current?.dispatch({ effects: given.reconfigure(extension) });
  }, [extension, label]);

  useEffect(() => {
    const view = editorRef.current;
    if (!view || view.state.doc.eq(view.state.toText(value))) return;
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: value } });
  }, [value]);

  return <div ref={parent} className="code-editor" />;
}
