import { Ellipsis, Pencil, SquareCode, Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { answer, api, type Schemas } from "../api/client";
import { useChange } from "../api/useChange";
import { FormDialog } from "../ui/Dialog";
import { TextField } from "../ui/Fields";
import { Menu } from "../ui/Menu";
import type { Dashboard } from "./reads";

type Panel = Schemas["Panel"];

export function titleOf({ content }: Panel): string {
  return content?.title ?? "Restricted";
}

export function PanelMenu({ dashboard, panel }: { dashboard: Dashboard; panel: Panel }): ReactNode {
  const { id, may_change: mayChange } = dashboard;
  const { content } = panel;
  const navigate = useNavigate();
  const [title, setTitle] = useState<string>();
  const [removing, setRemoving] = useState(false);
  const body = { panels: [{ id: panel.id, title }] };
  const rename = useChange(
    () => answer(api.PATCH("/api/dashboards/{id}", { params: { path: { id } }, body })),
    { showsError: true, then: () => setTitle(undefined) },
  );
  const path = { id, number: panel.id };
  const remove = useChange(
    () => answer(api.DELETE("/api/dashboards/{id}/panels/{number}", { params: { path } })),
    { showsError: true },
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
          mayChange &&
            !!content && { words: "Rename", icon: Pencil, run: () => setTitle(content.title) },
          mayChange && { words: "Remove", icon: Trash2, run: () => setRemoving(true) },
        ]}
      />
      {title !== undefined && (
        <FormDialog
          title="Rename panel"
          verb="Save"
          change={rename}
          onSubmit={() => rename.mutate()}
          onClose={() => setTitle(undefined)}
        >
          <TextField label="Title" value={title} onChange={setTitle} required />
        </FormDialog>
      )}
      {removing && (
        <FormDialog
          title={`Remove ${titleOf(panel)}?`}
          verb="Remove"
          danger
          change={remove}
          onSubmit={() => remove.mutate()}
          onClose={() => setRemoving(false)}
        >
          <p>The panel leaves this dashboard. Its query stays.</p>
        </FormDialog>
      )}
    </>
  );
}
