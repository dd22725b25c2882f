import type { ReactNode } from "react";
import { answer, api, type Schemas } from "../api/client";
import { useIdentity } from "../app/identity";
import { Button } from "../ui/Button";
import { Confirm, useDialog } from "../ui/Confirm";

type Slot = Omit<Schemas["Slot"], "started_by"> & { started_by: string | null };

interface Named {
  profile: string;
  topic: string;
}

export function ConfirmStop({
  profile,
  topic,
  ...dialog
}: Named & { onClose: () => void; children: ReactNode }): ReactNode {
  const params = { path: { profile, topic } };
  return (
    <Confirm
      title={`Stop ${topic}?`}
      verb="Stop"
      says={`Stopped ${topic}.`}
      request={() => answer(api.POST("/api/profiles/{profile}/topics/{topic}/stop", { params }))}
      {...dialog}
    />
  );
}

function FreeSlot(stream: Named): ReactNode {
  const [dialog, open, close] = useDialog();
  const ask = () =>
    open(
      <ConfirmStop {...stream} onClose={close}>
        <p>Its window is dropped, for everybody who is watching it.</p>
      </ConfirmStop>,
    );
  return (
    <>
      <Button className="small" onClick={ask}>
        Free the slot
      </Button>
      {dialog}
    </>
  );
}

/** Nothing, unless this person holds the slot. */
export function StopStream({ slot }: { slot: Slot }): ReactNode {
  const identity = useIdentity();
  const { profile, topic } = slot;
  const isOwn = identity.use_streams && slot.started_by === identity.name && !slot.pinned;
  if (!isOwn || !profile || !topic || slot.state === "cold") return null;
  return <FreeSlot key={`${profile}/${topic}`} profile={profile} topic={topic} />;
}
