// What can be done to a saved query and to a dashboard alike.
import { Archive, ArchiveRestore, Ellipsis, Pencil, Radio, Star, Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useNavigate } from "react-router";
import { answer, api } from "../api/client";
import { useChange } from "../api/useChange";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { FormDialog } from "../ui/Dialog";
import { TextArea, TextField } from "../ui/Fields";
import { unguarded } from "../ui/LeavingGuard";
import { Menu, type MenuItem } from "../ui/Menu";
import "./library.css";
import { listOf, nounOf, type Item, type Shelf } from "./shelves";

interface Props {
  shelf: Shelf;
  item: Item;
}

const paramsOf = ({ id }: Item) => ({ path: { id } });

export function Favorite({ shelf, item }: Props): ReactNode {
  const toggle = useChange(() => {
    const send = item.favorite ? api.DELETE : api.PUT;
    return answer(send(`/api/${shelf}/{id}/favorite`, { params: paramsOf(item) }));
  });
  return (
    <Button
      look="quiet"
      className="favorite"
      icon={Star}
      label={`Favorite: ${item.name}`}
      aria-pressed={item.favorite}
      onClick={() => toggle.mutate()}
    />
  );
}

export function Chips({ kind, archived }: Pick<Item, "kind"> & { archived?: boolean }): ReactNode {
  return (
    <>
      {kind === "streaming" && (
        <Badge tone="info">
          <Radio />
          Streaming
        </Badge>
      )}
      {archived && <Badge>Archived</Badge>}
    </>
  );
}

type DialogProps = Props & { onClose: () => void };

function Rename({ shelf, item, onClose }: DialogProps): ReactNode {
  const [name, setName] = useState(item.name);
  const [description, setDescription] = useState(item.description);
  const request = { params: paramsOf(item), body: { name, description } };
  const save = useChange(() => answer(api.PATCH(`/api/${shelf}/{id}`, request)), {
    showsError: true,
    then: onClose,
  });
  return (
    <FormDialog
      title={`Rename ${nounOf(shelf)}`}
      verb="Save"
      change={save}
      onSubmit={() => save.mutate()}
      onClose={onClose}
    >
      <TextField label="Name" value={name} onChange={setName} required />
      <TextArea label="Description" rows={3} value={description} onChange={setDescription} />
    </FormDialog>
  );
}

function Remove({ shelf, item, onClose }: DialogProps): ReactNode {
  const navigate = useNavigate();
  const remove = async () => {
    await answer(api.DELETE(`/api/${shelf}/{id}`, { params: paramsOf(item) }));
    // Before anything is read again, as this page's own item is gone.
    await navigate(listOf(shelf, item.kind), { flushSync: true, state: unguarded });
  };
  return (
    <Confirm
      title={`Delete ${item.name}?`}
      verb="Delete"
      says="Deleted."
      request={remove}
      onClose={onClose}
    >
      <p>This cannot be undone. To put the {nounOf(shelf)} out of the way, archive it instead.</p>
    </Confirm>
  );
}

/** For the item's own page. `more` comes first. */
export function ItemMenu({ more = [], ...props }: Props & { more?: MenuItem[] }): ReactNode {
  const { shelf, item } = props;
  const [open, setOpen] = useState<"rename" | "remove">();
  const body = { archived: !item.archived };
  const archive = useChange(() =>
    answer(api.PATCH(`/api/${shelf}/{id}`, { params: paramsOf(item), body })),
  );
  const owners: MenuItem[] = [
    { words: "Rename", icon: Pencil, run: () => setOpen("rename") },
    {
      words: item.archived ? "Restore" : "Archive",
      icon: item.archived ? ArchiveRestore : Archive,
      run: () => archive.mutate(),
    },
    { words: "Delete", icon: Trash2, run: () => setOpen("remove") },
  ];
  const items = item.may_change ? [...more, ...owners] : more;
  const close = () => setOpen(undefined);
  return (
    <>
      {items.length > 0 && <Menu icon={Ellipsis} label="More" items={items} />}
      {open === "rename" && <Rename {...props} onClose={close} />}
      {open === "remove" && <Remove {...props} onClose={close} />}
    </>
  );
}
