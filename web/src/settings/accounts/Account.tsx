import { Plus } from "lucide-react";
import { useState, type ReactNode } from "react";
import { answer, api } from "../../api/client";
import { useChange } from "../../api/useChange";
import { useIdentity } from "../../app/identity";
import { Badge } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Confirm";
import { TextField } from "../../ui/Fields";
import { Problem } from "../../ui/Notice";
import { Page } from "../../ui/Page";
import { Part } from "../parts";
import { NewToken, Tokens } from "./Tokens";

function ChangePassword({ name }: { name: string }): ReactNode {
  const blank = { current: "", new: "", again: "" };
  const [typed, setTyped] = useState(blank);
  const change = useChange(
    async () => {
      const { again, ...body } = typed;
      if (again !== body.new) throw new Error("The two new passwords differ. Type them again.");
      await answer(api.PUT("/api/session/password", { body }));
    },
    { says: "Changed your password.", then: () => setTyped(blank), showsError: true },
  );
  const bound = (field: keyof typeof blank) => ({
    type: "password",
    autoComplete: field === "current" ? "current-password" : "new-password",
    value: typed[field],
    onChange: (value: string) => setTyped({ ...typed, [field]: value }),
    required: true,
  });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        change.mutate();
      }}
    >
      {/* So that a password manager knows whose it is. */}
      <input autoComplete="username" value={name} readOnly hidden />
      <div className="columns">
        <TextField label="Current password" {...bound("current")} />
        <TextField label="New password" hint="At least 10 characters." {...bound("new")} />
        <TextField label="Repeat it" {...bound("again")} />
      </div>
      <Problem error={change.error} />
      <div>
        <Button type="submit" busy={change.isPending}>
          Change password
        </Button>
      </div>
    </form>
  );
}

export function Account(): ReactNode {
  const { name, admin, manage_streams, use_streams } = useIdentity();
  const [dialog, open, close] = useDialog();
  const rights = ["query", use_streams && "start streams", manage_streams && "enable topics"];
  const may = new Intl.ListFormat("en-GB").format(rights.filter((right) => right !== false));
  return (
    <Page
      title="Your account"
      beside={admin && <Badge tone="info">Administrator</Badge>}
      about={`You are ${name}. You may ${admin ? "do everything" : `${may} on the profiles that your groups are granted`}.`}
    >
      <Part title="Password" about="Changing it signs you out of your other browsers." card>
        <ChangePassword name={name} />
      </Part>
      <Part
        title="API tokens"
        about="For scripts and notebooks. A token may do all that you may."
        actions={
          <Button look="primary" icon={Plus} onClick={() => open(<NewToken onClose={close} />)}>
            New token
          </Button>
        }
      >
        <Tokens />
      </Part>
      {dialog}
    </Page>
  );
}
