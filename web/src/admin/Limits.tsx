import { useState, type ReactNode } from "react";
import { answer, api, type Schemas } from "../api/client";
import { useChange } from "../api/useChange";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Fields";

interface Props {
  limits: Schemas["StreamLimits"];
  onClose: () => void;
}

export function Limits({ limits, onClose }: Props): ReactNode {
  const seconds = limits.confirm_after_seconds;
  const [topics, setTopics] = useState(String(limits.topics));
  const [perPerson, setPerPerson] = useState(String(limits.per_person));
  // Two places are enough to give the same seconds back.
  const [minutes, setMinutes] = useState(seconds ? String(Number((seconds / 60).toFixed(2))) : "");
  const body = {
    topics: Number(topics),
    per_person: Number(perPerson),
    confirm_after_seconds: minutes ? Math.round(Number(minutes) * 60) : null,
  };
  const save = useChange(() => answer(api.PUT("/api/streams/limits", { body })), {
    says: "Saved the limits.",
    then: onClose,
    showsError: true,
  });
  const count = { type: "number", min: 0, max: 1000, required: true };
  return (
    <FormDialog
      title="Limits"
      verb="Save"
      change={save}
      onSubmit={() => save.mutate()}
      onClose={onClose}
    >
      <TextField
        label="Topics at once"
        hint="The slots, on all profiles together. Streams over a lowered limit carry on."
        value={topics}
        onChange={setTopics}
        {...count}
      />
      <TextField
        label="Topics for one person"
        hint="How many of those one person may have started, pins aside."
        value={perPerson}
        onChange={setPerPerson}
        {...count}
      />
      <TextField
        label="Time limit (minutes)"
        hint="A stream then pauses, unless somebody says that they still want it. Empty is no limit."
        type="number"
        min={0.01}
        max={525_600}
        step="any"
        value={minutes}
        onChange={setMinutes}
      />
    </FormDialog>
  );
}
