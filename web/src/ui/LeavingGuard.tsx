import { useEffect, type ReactNode } from "react";
import { NavigationType, useBlocker } from "react-router";
import { FormDialog } from "./Dialog";

/** Part of the state of a navigation that follows a save or a removal, so that nothing is asked. */
export const unguarded = { unguarded: true };

/** Asks before its page is left, for as long as it is rendered. */
export function LeavingGuard({ noun }: { noun: string }): ReactNode {
  // An entry of the history keeps its state, which says nothing of the changes made since.
  const blocker = useBlocker(
    ({ nextLocation, historyAction }) =>
      historyAction === NavigationType.Pop ||
      !(nextLocation.state as typeof unguarded | null)?.unguarded,
  );
  useEffect(() => {
    const hold = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", hold);
    return () => removeEventListener("beforeunload", hold);
  }, []);
  if (blocker.state !== "blocked") return null;
  return (
    <FormDialog
      title="Discard your changes?"
      verb="Discard"
      danger
      onSubmit={blocker.proceed}
      onClose={blocker.reset}
    >
      <p>This {noun} has changes that are not saved.</p>
    </FormDialog>
  );
}
