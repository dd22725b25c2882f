import { useState, type ReactNode } from "react";
import { answer, api, type Schemas } from "../api/client";
import { useChange } from "../api/useChange";
import { useIdentity } from "../app/identity";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";

type Slot = Omit<Schemas["Slot"], "started_by"> & { started_by: string | null };

/** Nothing, unless this person holds the slot. */
export function StopStream({ slot }: { slot: Slot }): ReactNode {
  const identity = useIdentity();
  const [asking, setAsking] = useState(false);
  const path = { profile: slot.profile ?? "", topic: slot.topic ?? "" };
  const stop = useChange(
    () => answer(api.POST("/api/profiles/{profile}/topics/{topic}/stop", { params: { path } })),
    { showsError: true, then: () => setAsking(false) },
  );
  const isOwn = identity.use_streams && slot.started_by === identity.name && !slot.pinned;
  if (!isOwn || !slot.topic || slot.state === "cold") return null;
  return (
    <>
      <Button className="small" onClick={() => setAsking(true)}>
        Free the slot
      </Button>
      {asking && (
        <FormDialog
          title={`Stop streaming ${slot.topic}?`}
          verb="Stop it"
          danger
          change={stop}
          onSubmit={() => stop.mutate()}
          onClose={() => setAsking(false)}
        >
          <p>Its window is dropped, for everybody who is watching it.</p>
        </FormDialog>
      )}
    </>
  );
}
