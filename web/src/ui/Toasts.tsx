import { X } from "lucide-react";
import { useSyncExternalStore, type ReactNode } from "react";
import { sentence } from "../format";
import { Button } from "./Button";

interface Toast {
  text: string;
  tone: "good" | "danger";
}

let shown: Toast[] = [];
let changed: (() => void) | undefined;

function show(toasts: Toast[]): void {
  shown = toasts;
  changed?.();
}

const dismiss = (gone: Toast): void => show(shown.filter((each) => each !== gone));

/** Good news leaves by itself. An error stays until it is dismissed, or pushed out by newer ones. */
export function toast(text: string, tone: Toast["tone"] = "good"): void {
  const added = { text, tone };
  show([...shown.filter((each) => each.text !== text).slice(-2), added]);
  if (tone === "good") setTimeout(() => dismiss(added), 4000);
}

function subscribe(listener: () => void): () => void {
  changed = listener;
  // They leave with the person whose they are.
  return () => {
    changed = undefined;
    shown = [];
  };
}

export function Toasts(): ReactNode {
  const toasts = useSyncExternalStore(subscribe, () => shown);
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {toasts.map((each) => (
        <div key={each.text} className={`toast ${each.tone}`}>
          <p>{sentence(each.text)}</p>
          <Button look="quiet" icon={X} label="Dismiss" onClick={() => dismiss(each)} />
        </div>
      ))}
    </section>
  );
}
