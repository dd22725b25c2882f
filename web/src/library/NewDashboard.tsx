import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { answer, api } from "../api/client";
import { useChange } from "../api/useChange";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import type { Kind } from "./shelves";

export function NewDashboard({ kind, onClose }: { kind: Kind; onClose: () => void }): ReactNode {
  const navigate = useNavigate();
  const [name, setName] = useState("");
  const create = useChange(() => answer(api.POST("/api/dashboards", { body: { kind, name } })), {
    showsError: true,
    then({ id }) {
      onClose();
      void navigate(`/dashboards/${id}`);
    },
  });
  return (
    <FormDialog
      title={kind === "streaming" ? "New Streaming Dashboard" : "New Dashboard"}
      verb="Create"
      change={create}
      onSubmit={() => create.mutate()}
      onClose={onClose}
    >
      <TextField
        label="Name"
        hint={`It shows ${kind === "streaming" ? "streams" : "queries on lake tables"} only.`}
        value={name}
        onChange={setName}
        required
      />
    </FormDialog>
  );
}
