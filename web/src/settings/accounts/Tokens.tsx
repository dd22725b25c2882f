import { useQuery } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { useState, type ReactNode } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { useChange } from "../../api/useChange";
import { Button } from "../../ui/Button";
import { Confirm, useDialog } from "../../ui/Confirm";
import { Copyable } from "../../ui/Copy";
import { Dialog, FormDialog } from "../../ui/Dialog";
import { SelectField, TextField } from "../../ui/Fields";
import { List } from "../../ui/List";
import { Notice } from "../../ui/Notice";
import { Empty, Loaded } from "../../ui/States";
import { Ago } from "../../ui/time";

export function NewToken({ onClose }: { onClose: () => void }): ReactNode {
  const [name, setName] = useState("");
  const [days, setDays] = useState("90");
  const body = { name: name.trim(), days: days ? Number(days) : undefined };
  const create = useChange(() => answer(api.POST("/api/tokens", { body })), { showsError: true });
  if (create.data) {
    return (
      <Dialog title="Your new token" onClose={onClose}>
        <div className="stack">
          <Notice tone="warning">Copy it now. It is not shown again.</Notice>
          <Copyable text={create.data.token} label="Copy token" />
          <p className="hint">
            Send it as <code>Authorization: Bearer TOKEN</code>, or set{" "}
            <code>STREAMMILL_TOKEN</code> to it.
          </p>
          <Button look="primary" onClick={onClose}>
            Done
          </Button>
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="New token"
      verb="Create"
      change={create}
      onSubmit={() => create.mutate()}
      onClose={onClose}
    >
      <TextField label="Name" hint="What it is for." value={name} onChange={setName} required />
      <SelectField
        label="Expires"
        choices={[
          ["7", "In 7 days"],
          ["30", "In 30 days"],
          ["90", "In 90 days"],
          ["365", "In a year"],
          ["", "Never"],
        ]}
        value={days}
        onChange={setDays}
      />
    </FormDialog>
  );
}

/** The tokens of `user`, or else one's own. */
export function Tokens({ user }: { user?: string }): ReactNode {
  const read = useQuery({
    queryKey: ["tokens", user],
    queryFn: () =>
      user
        ? answer(api.GET("/api/users/{user}/tokens", { params: { path: { user } } }))
        : answer(api.GET("/api/tokens")),
  });
  const [dialog, open, close] = useDialog();
  const revoke = ({ id, name }: Schemas["Token"]) =>
    open(
      <Confirm
        title={`Revoke ${name}?`}
        verb="Revoke"
        says={`Revoked ${name}.`}
        request={() => answer(api.DELETE("/api/tokens/{id}", { params: { path: { id } } }))}
        onClose={close}
      >
        <p>Whatever uses this token is refused from its next request.</p>
      </Confirm>,
    );
  return (
    <>
      <Loaded read={read}>
        {(tokens) => (
          <List
            label="Tokens"
            items={tokens}
            keyOf={(token) => token.id}
            columns={[
              { title: "Name", cell: ({ name }) => <span className="strong">{name}</span> },
              { title: "Created", kind: "narrow", cell: ({ created }) => <Ago time={created} /> },
              {
                title: "Expires",
                kind: "narrow",
                cell: ({ expires }) => (expires ? <Ago time={expires} /> : "Never"),
              },
              {
                title: "Actions",
                kind: "actions",
                cell: (token) => <Button onClick={() => revoke(token)}>Revoke</Button>,
              },
            ]}
            empty={<Empty icon={KeyRound} title="No tokens" />}
          />
        )}
      </Loaded>
      {dialog}
    </>
  );
}
