import { useState, type ReactNode } from "react";
import { useChange } from "../api/useChange";
import { FormDialog } from "./Dialog";

interface Props {
  title: string;
  verb: string;
  request: () => Promise<unknown>;
  /** Announces that it worked. */
  says: string;
  onClose: () => void;
  /** What will be lost. */
  children: ReactNode;
}

/** Asks before a request that destroys something. */
export function Confirm({ request, says, ...dialog }: Props): ReactNode {
  const change = useChange(request, { says, then: dialog.onClose, showsError: true });
  return <FormDialog {...dialog} danger change={change} onSubmit={() => change.mutate()} />;
}

/** For a page with many dialogs: the open one, a way to open another, and a way to close it. */
export function useDialog(): [ReactNode, (dialog: ReactNode) => void, () => void] {
  const [dialog, setDialog] = useState<ReactNode>();
  return [dialog, setDialog, () => setDialog(undefined)];
}
