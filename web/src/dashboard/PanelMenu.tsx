import { Ellipsis, Pencil, SquareCode, Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { useChange } from "../api/useChange";
import { Confirm, useDialog } from "../ui/Confirm";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { Menu } from "../ui/Menu";
import type { Dashboard } from "./reads";

type Panel = Schemas["Panel"];

export function titleOf({ content }: Panel): string {
  return content?.title ?? "Restricted";
}

function Rename(props: { id: number; panel: Panel; onClose: () => void }): ReactNode {
  const { id, panel, onClose } = props;
  const [title, setTitle] = useState(titleOf(panel));
  const body = { panels: [{ id: panel.id, title }] };
  const rename = useChange(
    () => answer(api.PATCH("/api/dashboards/{id}", { params: { path: { id } }, body })),
    { showsError: true, then: onClose },
  );
  return (
    <FormDialog
      title="Rename panel"
      verb="Save"
      change={rename}
      onSubmit={() => rename.mutate()}
      onClose={onClose}
    >
      <TextField label="Title" value={title} onChange={setTitle} required />
    </FormDialog>
  );
}

export function PanelMenu({ dashboard, panel }: { dashboard: Dashboard; panel: Panel }): ReactNode {
  const { id, may_change: mayChange } = dashboard;
  const { content } = panel;
  const navigate = useNavigate();
  const [dialog, open, close] = useDialog();
  const rename = () => open(<Rename id={id} panel={panel} onClose={close} />);
  const path = { id, number: panel.id };
  const remove = () =>
    open(
      <Confirm
        title={`Remove ${titleOf(panel)}?`}
        verb="Remove"
        says="Removed the panel."
        request={() =>
          answer(api.DELETE("/api/dashboards/{id}/panels/{number}", { params: { path } }))
        }
        onClose={close}
      >
        <p>The panel leaves this dashboard. Its query stays.</p>
      </Confirm>,
    );
  if (!content && !mayChange) return null;
  return (
    <>
      <Menu
        look="quiet"
        icon={Ellipsis}
        label={`More for ${titleOf(panel)}`}
        items={[
          !!content && {
            words: "Open query",
            icon: SquareCode,
            run: () => void navigate(`/queries/${content.query}`),
          },
          mayChange && !!content && { words: "Rename", icon: Pencil, run: rename },
          mayChange && { words: "Remove", icon: Trash2, run: remove },
        ]}
      />
      {dialog}
    </>
  );
}
