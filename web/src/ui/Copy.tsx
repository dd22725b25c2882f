import { Copy } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button";
import { toast } from "./Toasts";

async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    toast("The browser would not copy it. Select the text, and copy it yourself.", "danger");
  }
}

/** Text to take elsewhere, such as code, a link or a token. `label` names the button. */
export function Copyable({ text, label }: { text: string; label: string }): ReactNode {
  return (
    <div className="copyable">
      <pre>{text}</pre>
      <Button icon={Copy} onClick={() => void copy(text)}>
        {label}
      </Button>
    </div>
  );
}
