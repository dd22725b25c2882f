import { Copy, LayoutDashboard, Save } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useChange } from "../api/useChange";
import { AddToDashboard } from "../dashboard/AddPanel";
import { ItemMenu } from "../library/ItemControls";
import type { Kind } from "../library/shelves";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { LeavingGuard } from "../ui/LeavingGuard";
import { createQuery, type Query } from "./draft";
import type { Editing } from "./useDraft";

interface Props {
  saved: Query | undefined;
  editing: Editing;
  kind: Kind;
  profile: string;
  onCreated: (id: number) => void;
}

function SaveAs(props: Props & { onClose: () => void }): ReactNode {
  const { saved, editing, kind, onCreated, onClose } = props;
  const [name, setName] = useState(saved ? `${saved.name} (copy)` : "");
  const profile = kind === "streaming" ? props.profile : undefined;
  const save = useChange(() => createQuery(editing.draft, { kind, name, profile }), {
    showsError: true,
    says: "Saved.",
    then(query) {
      onClose();
      editing.open(query);
      onCreated(query.id);
    },
  });
  return (
    <FormDialog
      title="Save query"
      verb="Save"
      change={save}
      onSubmit={() => save.mutate()}
      onClose={onClose}
    >
      <TextField
        label="Name"
        hint="The SQL and its views are saved. The rows never are."
        value={name}
        onChange={setName}
        required
      />
    </FormDialog>
  );
}

/** The buttons at the top of the editor. */
export function Saving(props: Props): ReactNode {
  const { saved, editing } = props;
  const [open, setOpen] = useState<"copy" | "dashboard">();
  const save = useChange(editing.save, { says: "Saved." });
  const close = () => setOpen(undefined);
  const copy = () => setOpen("copy");
  return (
    <>
      {saved && editing.isDirty && <span className="hint">Unsaved changes</span>}
      {saved && (
        <Button
          icon={LayoutDashboard}
          disabled={editing.isDirty}
          onClick={() => setOpen("dashboard")}
        >
          Add to dashboard
        </Button>
      )}
      <Button
        icon={Save}
        busy={save.isPending}
        disabled={editing.draft.sql.trim() === ""}
        onClick={saved?.may_change ? () => save.mutate() : copy}
      >
        {saved && !saved.may_change ? "Save a copy" : "Save"}
      </Button>
      {saved?.may_change && (
        <ItemMenu
          shelf="queries"
          item={saved}
          more={[{ words: "Save a copy", icon: Copy, run: copy }]}
        />
      )}
      {open === "copy" && <SaveAs {...props} onClose={close} />}
      {open === "dashboard" && saved && <AddToDashboard query={saved} onClose={close} />}
      {editing.isDirty && <LeavingGuard noun="query" />}
    </>
  );
}
